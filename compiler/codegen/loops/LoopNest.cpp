#include "compiler/codegen/loops/LoopNest.h"

#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

class NestReader {
public:
  NestReader(Emitter &emitter, PanelFormat panels) : emitter(emitter), panels(panels) {}

  FailureOr<LoopNest> read(func::FuncOp kernel) {
    auto fills = llvm::to_vector(kernel.getOps<linalg::FillOp>());
    auto generics = llvm::to_vector(kernel.getOps<linalg::GenericOp>());
    if (fills.size() > 1 || generics.empty() || generics.size() > fills.size() + 1)
      return kernel.emitError("expected a linalg.generic, or a fill and one or two of them");
    for (linalg::GenericOp generic : generics)
      if (failed(checkViews(generic)))
        return failure();
    for (linalg::GenericOp generic : generics)
      if (fills.empty() || generic != generics.front() || !isPackedProduct(generic, panels))
        loadDividedInputs(generic);
    readSizes(generics.front());
    nest.streamsWeights = kernel->removeAttr("streamed") != nullptr;
    if (fills.empty())
      readMap(generics.front());
    else if (failed(readReduction(fills.front(), generics)))
      return failure();
    return std::move(nest);
  }

private:
  static LogicalResult checkViews(linalg::GenericOp generic) {
    for (Value operand : generic.getOperands()) {
      auto view = operand.getDefiningOp<memref::ReinterpretCastOp>();
      if (!view || !isa<BlockArgument>(view.getSource()))
        return generic.emitError("expected each operand to be a view of an argument");
    }
    return success();
  }

  static memref::ReinterpretCastOp viewOf(OpOperand &operand) {
    return operand.get().getDefiningOp<memref::ReinterpretCastOp>();
  }

  void readSizes(linalg::GenericOp generic) {
    SmallVector<OpFoldResult> extents;
    for (OpOperand &operand : generic->getOpOperands())
      llvm::append_range(extents, viewOf(operand).getMixedSizes());
    AffineMap loops = generic.getShapesToLoopsMap();
    for (unsigned dim : llvm::seq(loops.getNumResults()))
      nest.sizes.push_back(emitter.indexOf(extents[loops.getDimPosition(dim)]));
  }

  Access readAccess(linalg::GenericOp generic, OpOperand &operand, Value value) {
    memref::ReinterpretCastOp view = viewOf(operand);
    Access access{value, pointerTo(view.getSource(), emitter),
                  emitter.indexOf(view.getMixedOffsets()[0]), Indices(nest.sizes.size())};
    AffineMap map = generic.getMatchingIndexingMap(&operand);
    for (auto [subscript, stride] : llvm::zip(map.getResults(), view.getMixedStrides())) {
      if (auto dim = dyn_cast<AffineDimExpr>(subscript)) {
        access.strides[dim.getPosition()] = emitter.indexOf(stride);
      } else if (subscript.getKind() == AffineExprKind::FloorDiv) {
        int64_t step = *getConstantIntValue(stride);
        // After the columns, the only index to be divided is that of paired terms.
        access.paired = access.isPacked();
        if (access.paired)
          access.strides.back() = step / 2;
        else
          access.panelStride = step;
      }
    }
    return access;
  }

  /// Leaves out the outputs, the argument `accumulator`, and the op `combiner`.
  Body readBody(linalg::GenericOp generic, Value accumulator = {}, Operation *combiner = nullptr) {
    Body body;
    for (OpOperand &operand : generic->getOpOperands()) {
      Value argument = generic.getMatchingBlockArgument(&operand);
      if (!argument.use_empty() && argument != accumulator)
        body.inputs.push_back(readAccess(generic, operand, argument));
    }
    for (linalg::IndexOp op : generic.getBody()->getOps<linalg::IndexOp>()) {
      body.inputs.push_back({.value = op, .strides = Indices(nest.sizes.size())});
      body.inputs.back().strides[op.getDim()] = 1;
    }
    for (Operation &op : generic.getBody()->without_terminator())
      if (!isa<linalg::IndexOp>(op) && &op != combiner)
        body.ops.push_back(&op);
    return body;
  }

  void readMap(linalg::GenericOp generic) {
    nest.firstReduced = nest.sizes.size();
    for (auto [dim, type] : llvm::enumerate(generic.getIteratorTypesArray()))
      if (type == utils::IteratorType::reduction)
        nest.firstParallel = dim + 1;
    nest.body = readBody(generic);
    for (OpOperand &output : generic.getDpsInitsMutable())
      nest.body.outputs.push_back(
          readAccess(generic, output, generic.getMatchingYieldValue(&output)->get()));
  }

  LogicalResult readReduction(linalg::FillOp fill, ArrayRef<linalg::GenericOp> generics) {
    linalg::GenericOp reduce = generics.front();
    nest.firstReduced = reduce.getNumParallelLoops();
    if (reduce.getNumDpsInits() != 1 || !llvm::is_sorted(reduce.getIteratorTypesArray()))
      return reduce.emitError("expected one output, and the reduced dimensions last");
    Value accumulator = reduce.getRegionOutputArgs().front();
    Operation *combiner = reduce.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (!accumulator.hasOneUse() || *accumulator.user_begin() != combiner ||
        combiner->getNumOperands() != 2)
      return reduce.emitError("expected the body to combine the accumulator with one term");
    Value term = combiner->getOperand(combiner->getOperand(0) == accumulator ? 1 : 0);
    // Only in a sum of products may a product go unrounded into an addition.
    auto sum = dyn_cast<arith::AddFOp>(combiner);
    if (auto multiplication = term.getDefiningOp<arith::MulFOp>(); sum && multiplication) {
      multiplication.setFastmath(arith::FastMathFlags::contract);
      sum.setFastmath(arith::FastMathFlags::contract);
    }

    Value result = accumulator, stored = accumulator;
    if (generics.size() > 1) {
      linalg::GenericOp epilogue = generics.back();
      result = epilogue.getRegionOutputArgs().front();
      stored = epilogue.getBody()->getTerminator()->getOperand(0);
      nest.body = readBody(epilogue, result);
    }
    nest.body.outputs = {readAccess(reduce, *reduce.getDpsInitOperand(0), stored)};
    nest.reduction = {readBody(reduce, accumulator, combiner),
                      term,
                      fill.value(),
                      combiner,
                      result,
                      sumsProducts(reduce)};
    if (product(nest.reducedSizes()).is(0)) {
      nest.reduction->body = {};
      nest.reduction->term = fill.value();
      nest.reduction->sumsProducts = false;
    }
    return success();
  }

  Emitter &emitter;
  PanelFormat panels;
  LoopNest nest;
};

/// Makes the loops of a nest as few as they can be.
class LoopMerger {
public:
  explicit LoopMerger(LoopNest &nest) : nest(nest), keepColumns(nest.hasPackedInput()) {
    llvm::append_range(accesses, llvm::make_pointer_range(nest.body.inputs));
    llvm::append_range(accesses, llvm::make_pointer_range(nest.body.outputs));
    if (nest.reduction)
      llvm::append_range(accesses, llvm::make_pointer_range(nest.reduction->body.inputs));
  }

  void run() {
    for (size_t dim = nest.sizes.size(); dim-- > 0;)
      if (nest.sizes[dim].is(1) && !isKept(dim))
        erase(dim);
    for (size_t dim = nest.sizes.size(); dim-- > 1;) {
      if (continuesOuterLoop(dim)) {
        nest.sizes[dim] = nest.sizes[dim - 1] * nest.sizes[dim];
        erase(dim - 1);
      }
    }
    if (nest.firstParallel == nest.firstReduced)
      insertUnit(nest.firstReduced++);
    if (nest.reduction && nest.reducedSizes().empty())
      insertUnit(nest.firstReduced);
  }

private:
  bool isKept(size_t dim) const { return keepColumns && dim == nest.columnDim(); }

  bool continuesOuterLoop(size_t dim) const {
    if (dim == nest.firstParallel || dim == nest.firstReduced || isKept(dim))
      return false;
    return llvm::all_of(accesses, [&](const Access *access) {
      return access->strides[dim - 1].isProductOf(access->strides[dim], nest.sizes[dim]);
    });
  }

  void erase(size_t dim) {
    nest.sizes.erase(nest.sizes.begin() + dim);
    for (Access *access : accesses)
      access->strides.erase(access->strides.begin() + dim);
    nest.firstParallel -= dim < nest.firstParallel ? 1 : 0;
    nest.firstReduced -= dim < nest.firstReduced ? 1 : 0;
  }

  void insertUnit(size_t dim) {
    nest.sizes.insert(nest.sizes.begin() + dim, 1);
    for (Access *access : accesses)
      access->strides.insert(access->strides.begin() + dim, 0);
  }

  LoopNest &nest;
  bool keepColumns;
  SmallVector<Access *> accesses;
};

} // namespace

Index Access::distanceTo(ArrayRef<Index> point) const {
  Index distance = 0;
  for (auto [index, stride] : llvm::zip(point, strides))
    distance = distance + index * stride;
  return distance;
}

bool LoopNest::hasPackedInput() const {
  return reduction && llvm::any_of(reduction->body.inputs, std::mem_fn(&Access::isPacked));
}

std::optional<std::pair<const Access *, const Access *>> LoopNest::factors() const {
  if (!reduction || !reduction->sumsProducts)
    return std::nullopt;
  auto isLeft = [&](const Access *access) {
    return !access->isPacked() && access->strides[columnDim()].is(0);
  };
  const Access *first = reduction->body.inputs.data(), *second = first + 1;
  if (isLeft(first) == isLeft(second))
    return std::nullopt;
  return isLeft(first) ? std::pair(first, second) : std::pair(second, first);
}

FailureOr<LoopNest> readNest(func::FuncOp kernel, Emitter &emitter, PanelFormat panels) {
  FailureOr<LoopNest> nest = NestReader(emitter, panels).read(kernel);
  if (succeeded(nest))
    LoopMerger(*nest).run();
  return nest;
}

Pointer pointerTo(Value buffer, Emitter &emitter) {
  // The cast disappears when the kernel's arguments become pointers.
  auto cast = UnrealizedConversionCastOp::create(emitter, emitter.pointerType(), buffer);
  return {cast.getResult(0), getElementTypeOrSelf(buffer)};
}

void usePointers(func::FuncOp kernel, Emitter &emitter) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(kernel.front())))
    if (isa<linalg::LinalgOp, memref::ReinterpretCastOp>(op))
      op.erase();
  auto addressOf = [&](auto access) {
    emitter.setInsertionPoint(access);
    Pointer buffer = pointerTo(access.getMemRef(), emitter);
    return emitter.advance(buffer, emitter.indexOf(access.getIndices().front()));
  };
  kernel.walk([&](memref::LoadOp op) {
    op.replaceAllUsesWith(emitter.convert(emitter.load(addressOf(op)), op.getType()));
    op.erase();
  });
  kernel.walk([&](memref::StoreOp op) {
    Pointer address = addressOf(op);
    emitter.store(emitter.convert(op.getValue(), address.element), address);
    op.erase();
  });
  for (BlockArgument argument : kernel.getArguments())
    if (isa<MemRefType>(argument.getType()))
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
