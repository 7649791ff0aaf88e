#include "dialects/nn/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/kernels/Nest.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "passes/Passes.h.inc"

namespace {

/// Axes from the outermost to the innermost.
using Order = SmallVector<int64_t>;

Order axesOfSeveralElements(ArrayRef<nn::Polynomial> sizes, size_t begin, size_t end) {
  return llvm::filter_to_vector(llvm::seq<int64_t>(begin, end),
                                [&](int64_t axis) { return sizes[axis] != 1; });
}

void sortByStride(MutableArrayRef<int64_t> axes, const nn::StridedAccess &access) {
  auto rank = [&](int64_t axis) {
    return std::pair(-access.strides[axis].estimate(kTypicalSize), axis);
  };
  llvm::sort(axes, [&](int64_t left, int64_t right) { return rank(left) < rank(right); });
}

bool variesAlong(const nn::StridedAccess &access, ArrayRef<int64_t> axes) {
  return llvm::all_of(axes, [&](int64_t axis) { return access.strides[axis] != 0; });
}

/// The read to follow: one that varies along all of `axes`, best of a tensor that is being
/// computed.
std::optional<nn::StridedAccess> leadingAccess(const Nest &nest, ArrayRef<int64_t> axes) {
  std::optional<nn::StridedAccess> lead;
  for (nn::ExtractOp read : nest.reads()) {
    std::optional<nn::StridedAccess> access = nest.accessOf(read);
    if (!access || nn::constantOf(read.getSource()) || !variesAlong(*access, axes))
      continue;
    if (isa_and_present<nn::MapOp, nn::ReduceOp>(read.getSource().getDefiningOp()))
      return access;
    if (!lead)
      lead = access;
  }
  return lead;
}

void orderAxes(const Nest &nest, Order &parallel, Order &reduced) {
  if (std::optional<nn::StridedAccess> lead = leadingAccess(nest, reduced))
    sortByStride(reduced, *lead);
  if (std::optional<nn::StridedAccess> lead = leadingAccess(nest, parallel))
    return sortByStride(parallel, *lead);
  auto product = nest.asProduct();
  if (!product || !nn::constantOf(product->second.getSource()))
    return;
  // Only the constant varies along its own axes, so the other operand's stride there is 0.
  nn::StridedAccess input = *nest.accessOf(product->first);
  sortByStride(parallel, input);
}

/// The view of `tensor`, whose axes are in `order`, that has the original `sizes`.
Value restore(OpBuilder &builder, Location loc, Value tensor, ArrayRef<int64_t> order,
              ValueRange sizes) {
  auto map = AffineMap::getMultiDimMapWithTargets(
      sizes.size(), SmallVector<unsigned>(order.begin(), order.end()), builder.getContext());
  return nn::createView(builder, loc, tensor, map, {}, sizes);
}

void layOutNest(Operation *op) {
  OpBuilder builder(op);
  for (nn::ExtractOp read : Nest(op).reads())
    if (read.getSource().getDefiningOp<nn::ViewOp>()) {
      OpBuilder inner(read);
      read.replaceAllUsesWith(
          nn::createExtract(inner, read.getLoc(), read.getSource(), read.getIndices()));
      read.erase();
    }
  hoistInvariantScalars(op);

  Nest nest(op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  auto reduce = dyn_cast<nn::ReduceOp>(op);
  Order parallel = axesOfSeveralElements(nest.extents, 0, type.getRank());
  Order reduced = axesOfSeveralElements(nest.extents, type.getRank(), nest.extents.size());
  orderAxes(nest, parallel, reduced);
  Order order = parallel;
  order.append(reduced);
  if (llvm::equal(order, llvm::seq<int64_t>(nest.extents.size())) ||
      (reduce && !reduce.getEpilogue().empty()))
    return;

  Location loc = op->getLoc();
  SmallVector<Value> extents = nest.createExtents(builder);
  auto extentsOf = [&](ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [&](int64_t axis) { return extents[axis]; });
  };
  SmallVector<Value> oldIndices(extents.size(), nn::createIndex(builder, loc, 0));
  auto body = [&](ValueRange indices) {
    for (auto [axis, index] : llvm::zip_equal(order, indices))
      oldIndices[axis] = index;
    return spliceBody(builder, op->getRegion(0), oldIndices);
  };
  Type element = type.getElementType();
  Value result =
      reduce ? Value(nn::createReduce(builder, loc, reduce.getCombiner(), extentsOf(parallel),
                                      extentsOf(reduced), element, body))
             : nn::createMap(builder, loc, extentsOf(parallel), element, body);
  result = restore(builder, loc, result, parallel, ArrayRef(extents).take_front(type.getRank()));
  op->getResult(0).replaceAllUsesWith(nn::createCast(builder, loc, result, type));
  op->erase();
}

/// An order of the axes, other than the plain one, in which all of `tensors` are dense views.
std::optional<Order> commonOrder(ValueRange tensors) {
  std::optional<Order> order;
  for (Value tensor : tensors) {
    auto view = tensor.getDefiningOp<nn::ViewOp>();
    if (!view)
      return std::nullopt;
    nn::StridedAccess access = nn::accessOf(view);
    nn::Polynomials sizes = nn::sizesOf(view);
    if (!order) {
      if (access.isDense(sizes))
        return std::nullopt;
      order = llvm::filter_to_vector(llvm::seq<int64_t>(sizes.size()),
                                     [&](int64_t axis) { return sizes[axis] == 1; });
      Order others = axesOfSeveralElements(sizes, 0, sizes.size());
      sortByStride(others, access);
      order->append(others);
    }
    applyPermutationToVector(access.strides, *order);
    applyPermutationToVector(sizes, *order);
    if (!access.isDense(sizes))
      return std::nullopt;
  }
  return order;
}

Value transpose(OpBuilder &builder, Location loc, Value tensor, ArrayRef<int64_t> order) {
  return restore(builder, loc, tensor, invertPermutationVector(order),
                 applyPermutation(nn::createDims(builder, loc, tensor), order));
}

/// Gives `result` its axes in `order`, and its users a view that has them as before.
void reorderResult(OpResult result, ArrayRef<int64_t> order) {
  OpBuilder builder(result.getContext());
  builder.setInsertionPointAfterValue(result);
  Location loc = result.getLoc();
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  auto type = cast<RankedTensorType>(result.getType());
  result.setType(type.clone(applyPermutation(type.getShape(), order)));
  Value view = transpose(builder, loc, result, invertPermutationVector(order));
  view = nn::createCast(builder, loc, view, type);
  for (OpOperand *use : uses)
    use->set(view);
}

void layOutConcat(nn::ConcatOp concat) {
  std::optional<Order> order = commonOrder(concat.getPieces());
  if (!order)
    return;
  OpBuilder builder(concat);
  SmallVector<Value> sizes = nn::createDims(builder, concat.getLoc(), concat);
  SmallVector<Value> listed;
  for (int64_t axis : *order)
    if (concat.getType().isDynamicDim(axis))
      listed.push_back(sizes[axis]);
  for (OpOperand &piece : concat.getPiecesMutable())
    piece.set(transpose(builder, concat.getLoc(), piece.get(), *order));
  concat.getSizesMutable().assign(listed);
  concat.setAxis(invertPermutationVector(*order)[concat.getAxis()]);
  reorderResult(concat->getOpResult(0), *order);
}

void layOutBranch(ctl::CaseOp branch) {
  for (OpResult result : branch.getResults()) {
    SmallVector<OpOperand *> yielded;
    for (Region &arm : branch.getArms())
      if (auto yield = dyn_cast<ctl::YieldOp>(arm.front().back()))
        yielded.push_back(&yield->getOpOperand(result.getResultNumber()));
    std::optional<Order> order =
        commonOrder(llvm::map_to_vector(yielded, [](OpOperand *use) { return use->get(); }));
    if (!order)
      continue;
    reorderResult(result, *order);
    for (OpOperand *use : yielded) {
      OpBuilder builder(use->getOwner());
      Value value = transpose(builder, branch.getLoc(), use->get(), *order);
      use->set(nn::createCast(builder, branch.getLoc(), value, result.getType()));
    }
  }
}

struct ChooseLayouts : impl::ChooseLayoutsPassBase<ChooseLayouts> {
  void runOnOperation() override {
    for (Operation *op : collectOps<nn::MapOp, nn::ReduceOp, nn::ViewOp, nn::ConcatOp, ctl::CaseOp>(
             getOperation())) {
      if (auto view = dyn_cast<nn::ViewOp>(op))
        composeWithSource(view);
      else if (auto concat = dyn_cast<nn::ConcatOp>(op))
        layOutConcat(concat);
      else if (auto branch = dyn_cast<ctl::CaseOp>(op))
        layOutBranch(branch);
      else
        layOutNest(op);
    }
    simplify(getOperation());
  }

  /// Later choices must see the strides that an earlier one has led to.
  static void composeWithSource(nn::ViewOp view) {
    SmallVector<Value> folded;
    if (succeeded(OpBuilder(view).tryFold(view, folded)) && !folded.empty())
      view.replaceAllUsesWith(folded.front());
  }
};

} // namespace
} // namespace eddy
