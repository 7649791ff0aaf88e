#include "compiler/codegen/loops/LoopNest.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

Indices indicesOf(ArrayRef<int64_t> all, ValueRange open, Emitter &emitter) {
  return llvm::map_to_vector(getMixedValues(all, open, emitter),
                             [&](OpFoldResult number) { return emitter.indexOf(number); });
}

/// A view of an epilogue has no strides for the reduced loops, which count as zero.
Access readAccess(Value value, Value view, size_t rank, Emitter &emitter) {
  auto op = view.getDefiningOp<kernel::ViewOp>();
  Access access{value, pointerTo(op.getBuffer(), emitter),
                op.getOffset() ? emitter.indexOf(op.getOffset()) : 0,
                indicesOf(op.getStaticStrides(), op.getStrides(), emitter)};
  access.strides.resize(rank);
  return access;
}

/// The region has an index for the first `loops` of `rank` loops.
Body readBody(Region &region, size_t loops, size_t rank, Emitter &emitter) {
  Body body;
  if (region.empty())
    return body;
  for (Operation &op : region.front().without_terminator()) {
    if (auto read = dyn_cast<kernel::ReadOp>(op))
      body.inputs.push_back(readAccess(read, read.getView(), rank, emitter));
    else if (auto write = dyn_cast<kernel::WriteOp>(op))
      body.outputs.push_back(readAccess(write.getValue(), write.getView(), rank, emitter));
    else
      body.ops.push_back(&op);
  }
  for (BlockArgument index : region.getArguments().take_front(loops))
    if (!index.use_empty()) {
      body.inputs.push_back({.value = index, .strides = Indices(rank)});
      body.inputs.back().strides[index.getArgNumber()] = 1;
    }
  llvm::append_range(body.given, region.getArguments().drop_front(loops));
  llvm::append_range(body.yielded, region.front().back().getOperands());
  return body;
}

Attention readAttention(kernel::AttentionOp op, Emitter &emitter) {
  size_t rank = op.getStaticSizes().size(), keyRank = op.getBatch() + 2;
  return {.query = readBody(op.getQuery(), rank, rank, emitter),
          .key = readBody(op.getKey(), keyRank, keyRank, emitter),
          .score = readBody(op.getScore(), rank, rank, emitter),
          .value = readBody(op.getValue(), keyRank, keyRank, emitter),
          .keys = emitter.indexOf(op.getKeys()),
          .features = static_cast<int64_t>(op.getFeatures()),
          .batchDims = op.getBatch(),
          .isMasked = op.getMasked()};
}

/// Turns the strides of the dense weight into those of its panels.
void addressPanels(Access &weight, size_t columnDim) {
  int64_t terms = *std::exchange(weight.strides[columnDim], 0).constant();
  int64_t width = weight.encoding.getPanel();
  weight.value.setType(weight.encoding.getDecodedType());
  weight.panelStride = weight.encoding.getPanelStride(terms);
  weight.offset = weight.offset / (terms * width) * weight.panelStride;
  for (auto [dim, stride] : llvm::enumerate(weight.strides))
    stride = dim < columnDim ? stride / (terms * width) * weight.panelStride : stride * width;
}

/// Only in a sum of products may a product go unrounded into an addition.
void contractProducts(const Body &terms, ArrayRef<nn::Combiner> combiners) {
  for (auto [term, combiner] : llvm::zip(terms.yielded, combiners))
    if (auto product = term.getDefiningOp<arith::MulFOp>();
        product && combiner == nn::Combiner::Add)
      product.setFastmath(arith::FastMathFlags::contract);
}

} // namespace

LoopNest::LoopNest(kernel::Form form, Emitter &emitter) {
  if (auto ordered = dyn_cast<kernel::OrderedOp>(*form))
    sizes = indicesOf(ordered.getStaticExtents(), ordered.getExtents(), emitter);
  firstParallel = sizes.size();
  sizes.append(indicesOf(form.getStaticSizes(), form.getSizes(), emitter));
  firstReduced = sizes.size();
  llvm::TypeSwitch<Operation *>(form)
      .Case([&](kernel::ReduceOp op) { readReduction(op, emitter); })
      .Case([&](kernel::WindowOp op) {
        readReduction(op, emitter);
        window = {readBody(op.getGuard(), sizes.size(), sizes.size(), emitter),
                  readBody(op.getInterior(), sizes.size(), sizes.size(), emitter)};
        contractProducts(window->interior, reduction->combiners);
      })
      .Case([&](kernel::ContractionOp op) { readContraction(op, emitter); })
      .Case([&](kernel::AttentionOp op) { attention = readAttention(op, emitter); });
  if (reduction)
    contractProducts(reduction->terms, reduction->combiners);
  body = readBody(form->getRegions().back(), firstReduced, sizes.size(), emitter);
}

template <typename Op>
void LoopNest::readReduction(Op op, Emitter &emitter) {
  sizes.append(indicesOf(op.getStaticExtents(), op.getExtents(), emitter));
  reduction = {readBody(op.getTerms(), sizes.size(), sizes.size(), emitter),
               llvm::map_to_vector(op.getCombiners(), [](int32_t number) {
                 return static_cast<nn::Combiner>(number);
               })};
}

void LoopNest::readContraction(kernel::ContractionOp op, Emitter &emitter) {
  sizes.append(indicesOf(op.getStaticExtents(), op.getExtents(), emitter));
  auto factorOf = [&](TypedValue<kernel::ViewType> view) {
    Value element = multiplication.addArgument(view.getType().getElementType(), op.getLoc());
    return readAccess(element, view, sizes.size(), emitter);
  };
  contraction = {factorOf(op.getLeft()), factorOf(op.getRight()), op.getSumType()};
  Access &right = contraction->right;
  right.encoding = op.getEncodingAttr();
  if (right.encoding)
    addressPanels(right, columnDim());
  for (size_t dim : llvm::seq(columnDim()))
    (right.strides[dim].is(0) ? contraction->rowDims : contraction->batchDims).push_back(dim);

  Emitter scalar(op.getLoc(), op.getContext());
  scalar.setInsertionPointToEnd(&multiplication);
  Value first = contraction->widenLeft(scalar, contraction->left.value);
  Value second = scalar.convert(right.value, op.getSumType());
  Value term = isa<FloatType>(op.getSumType()) ? Value(arith::MulFOp::create(scalar, first, second))
                                               : arith::MulIOp::create(scalar, first, second);
  reduction = {{.inputs = {contraction->left, right},
                .ops = llvm::to_vector(llvm::make_pointer_range(multiplication)),
                .yielded = {term}},
               {nn::Combiner::Add}};
}

Value Product::widenLeft(Emitter &emitter, Value element) const {
  if (right.encoding && right.encoding.hasByteGroups())
    return arith::ExtUIOp::create(emitter, sumType, element);
  return emitter.convert(element, sumType);
}

Index Access::distanceTo(ArrayRef<Index> point) const {
  Index distance = 0;
  for (auto [index, stride] : llvm::zip(point, strides))
    distance = distance + index * stride;
  return distance;
}

Pointer pointerTo(Value buffer, Emitter &emitter) {
  // The cast disappears when the kernel's arguments become pointers.
  auto address = UnrealizedConversionCastOp::create(emitter, emitter.pointerType(), buffer);
  return {address.getResult(0), cast<kernel::BufferType>(buffer.getType()).getElementType()};
}

void usePointers(func::FuncOp kernel, Emitter &emitter) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(kernel.front())))
    if (isa<kernel::Form, kernel::ViewOp>(op))
      op.erase();
  auto addressOf = [&](auto access) {
    emitter.setInsertionPoint(access);
    Pointer buffer = pointerTo(access.getBuffer(), emitter);
    return emitter.advance(buffer, emitter.indexOf(access.getPosition()));
  };
  kernel.walk([&](kernel::LoadOp op) {
    op.replaceAllUsesWith(emitter.convert(emitter.load(addressOf(op)), op.getType()));
    op.erase();
  });
  kernel.walk([&](kernel::StoreOp op) {
    Pointer address = addressOf(op);
    emitter.store(emitter.convert(op.getValue(), address.element), address);
    op.erase();
  });
  for (BlockArgument argument : kernel.getArguments())
    if (isa<kernel::BufferType>(argument.getType()))
      argument.setType(emitter.pointerType());
  kernel.setType(emitter.getFunctionType(kernel.front().getArgumentTypes(), {}));
  for (BlockArgument argument : kernel.getArguments())
    if (argument.getType() == emitter.pointerType())
      kernel.setArgAttr(argument.getArgNumber(), LLVM::LLVMDialect::getNoAliasAttrName(),
                        emitter.getUnitAttr());
  kernel.walk([](UnrealizedConversionCastOp cast) {
    cast.replaceAllUsesWith(cast.getInputs());
    cast.erase();
  });
}

} // namespace eddy::codegen
