#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/fusion/InPlaceUpdates.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "passes/support/Passes.h.inc"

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
std::optional<nn::StridedAccess> leadingAccess(const IterationSpace &space,
                                               ArrayRef<int64_t> axes) {
  std::optional<nn::StridedAccess> lead;
  for (nn::ExtractOp read : space.reads()) {
    std::optional<nn::StridedAccess> access = space.accessOf(read);
    if (!access || nn::constantOf(read.getSource()) || !variesAlong(*access, axes))
      continue;
    if (isa_and_present<nn::MapOp, nn::ReduceOp>(read.getSource().getDefiningOp()))
      return access;
    if (!lead)
      lead = access;
  }
  return lead;
}

/// The axis of `image` that its readers sum over without sliding along it: one convolution, and any
/// sums of its windows.
std::optional<int64_t> channelAxisOf(Value image) {
  auto readers = llvm::filter_to_vector(image.getUsers(), [](Operation *user) {
    std::optional<IterationSpace> space = IterationSpace::around(user);
    return !space || !isa<nn::ReduceOp>(space->op()) || space->summedProduct();
  });
  auto read = readers.size() == 1 ? dyn_cast<nn::ExtractOp>(readers[0]) : nullptr;
  std::optional<IterationSpace> space = read ? IterationSpace::around(read) : std::nullopt;
  auto product = space ? space->asProduct() : std::nullopt;
  if (!product || !nn::constantOf(product->second.getSource()))
    return std::nullopt;
  size_t reducedCount = cast<nn::ReduceOp>(space->op()).getExtents().size();
  nn::Polynomials reduced = space->polynomialsOf(space->indices().take_back(reducedCount));
  for (auto [axis, index] : llvm::enumerate(space->polynomialsOf(read.getIndices())))
    if (reducedCount > 1 && llvm::is_contained(reduced, index))
      return axis;
  return std::nullopt;
}

/// Those of `axes` whose indices `value` is computed from.
Order axesBehind(const IterationSpace &space, Value value, ArrayRef<int64_t> axes) {
  llvm::SetVector<Value> sources(llvm::from_range, ArrayRef(value));
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp(); op && space.op()->isProperAncestor(op))
      op->walk([&](Operation *inner) { sources.insert_range(inner->getOperands()); });
  return llvm::filter_to_vector(
      axes, [&](int64_t axis) { return sources.contains(space.indices()[axis]); });
}

/// The order of a computed tensor that is read through a table for each axis, as a resize does.
std::optional<Order> orderThroughTables(const IterationSpace &space, ArrayRef<int64_t> axes) {
  for (nn::ExtractOp read : space.reads()) {
    if (!isa_and_present<nn::MapOp, nn::ReduceOp>(read.getSource().getDefiningOp()))
      continue;
    Order order;
    for (Value index : read.getIndices())
      order.append(axesBehind(space, index, axes));
    if (std::ranges::is_permutation(order, axes))
      return order;
  }
  return std::nullopt;
}

void orderAxes(const IterationSpace &space, Order &parallel, Order &reduced) {
  if (std::optional<nn::StridedAccess> lead = leadingAccess(space, reduced))
    sortByStride(reduced, *lead);
  if (std::optional<nn::StridedAccess> lead = leadingAccess(space, parallel))
    return sortByStride(parallel, *lead);
  auto product = space.asProduct();
  if (!product)
    parallel = orderThroughTables(space, parallel).value_or(parallel);
  if (!product || !nn::constantOf(product->second.getSource()))
    return;
  // Only the constant varies along its own axes, so the other operand's stride there is 0.
  nn::StridedAccess input = *space.accessOf(product->first);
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
  for (nn::ExtractOp read : IterationSpace(op).reads())
    if (read.getSource().getDefiningOp<nn::ViewOp>()) {
      OpBuilder inner(read);
      read.replaceAllUsesWith(
          nn::createExtract(inner, read.getLoc(), read.getSource(), read.getIndices()));
      read.erase();
    }
  hoistInvariantScalars(op);

  IterationSpace space(op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  auto reduce = dyn_cast<nn::ReduceOp>(op);
  Order parallel = axesOfSeveralElements(space.extents, 0, type.getRank());
  Order reduced = axesOfSeveralElements(space.extents, type.getRank(), space.extents.size());
  orderAxes(space, parallel, reduced);
  // Padding an image is the cheapest place to make it channels-last.
  if (std::optional<int64_t> channel = reduce ? std::nullopt : channelAxisOf(op->getResult(0)))
    if (auto *at = llvm::find(parallel, *channel); at != parallel.end())
      std::rotate(at, at + 1, parallel.end());
  Order order = parallel;
  order.append(reduced);
  if (llvm::equal(order, llvm::seq<int64_t>(space.extents.size())) ||
      (reduce && !reduce.getEpilogue().empty()))
    return;

  Location loc = op->getLoc();
  SmallVector<Value> extents = space.createExtents(builder);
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

/// Gives `tensor` its axes in `order`, and its users a view that has them as before.
void reorder(Value tensor, ArrayRef<int64_t> order) {
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  Location loc = tensor.getLoc();
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  auto type = cast<RankedTensorType>(tensor.getType());
  tensor.setType(type.clone(applyPermutation(type.getShape(), order)));
  Value view = transpose(builder, loc, tensor, invertPermutationVector(order));
  view = nn::createCast(builder, loc, view, type);
  for (OpOperand *use : uses)
    use->set(view);
}

/// Makes `use` take its tensor with the axes in `order`.
void reorder(OpOperand &use, ArrayRef<int64_t> order) {
  OpBuilder builder(use.getOwner());
  Location loc = use.getOwner()->getLoc();
  auto type = cast<RankedTensorType>(use.get().getType());
  use.set(nn::createCast(builder, loc, transpose(builder, loc, use.get(), order),
                         type.clone(applyPermutation(type.getShape(), order))));
}

void reorder(nn::ConcatOp concat, ArrayRef<int64_t> order) {
  SmallVector<Value> sizes;
  for (int64_t axis : order)
    if (concat.getType().isDynamicDim(axis))
      sizes.push_back(concat.getSizes()[concat.getType().getDynamicDimIndex(axis)]);
  concat.getSizesMutable().assign(sizes);
  for (OpOperand &piece : concat.getPiecesMutable())
    reorder(piece, order);
  concat.setAxis(invertPermutationVector(order)[concat.getAxis()]);
  reorder(concat.getResult(), order);
}

/// Puts the axis along which a carried tensor grows outermost, where appending moves nothing.
void layOutGrowingValues(ctl::WhileOp loop) {
  auto yield = dyn_cast<ctl::YieldOp>(loop.getBody().front().back());
  if (!yield)
    return;
  for (OpOperand &next : yield->getOpOperands()) {
    unsigned position = next.getOperandNumber();
    Value carried = loop.getBody().getArgument(position);
    auto concat = underlyingTensor(next.get()).getDefiningOp<nn::ConcatOp>();
    if (!concat || concat.getType() != carried.getType() ||
        underlyingTensor(concat.getPieces().front()) != carried || joinsConsecutively(concat))
      continue;
    Order order = llvm::to_vector(llvm::seq(concat.getType().getRank()));
    std::rotate(order.begin(), order.begin() + concat.getAxis(),
                order.begin() + concat.getAxis() + 1);
    reorder(concat, order);
    for (OpOperand *use : {&next, &loop.getInitsMutable()[position]})
      reorder(*use, order);
    for (Value value : {carried, Value(loop.getCondition().getArgument(position)),
                        Value(loop.getResult(position))})
      reorder(value, order);
  }
}

/// The order of a first piece that is stored with the joined axis outermost, as a cache is.
std::optional<Order> orderOfGrowingPiece(nn::ConcatOp concat) {
  std::optional<Order> order = commonOrder(concat.getPieces().take_front());
  RankedTensorType type = concat.getType();
  auto axis = static_cast<int64_t>(concat.getAxis());
  if (!order || !type.isDynamicDim(axis) || !mayRepeat(concat))
    return std::nullopt;
  auto isUnit = [&](int64_t outer) { return type.getDimSize(outer) == 1; };
  return *llvm::find_if_not(*order, isUnit) == axis ? order : std::nullopt;
}

void layOutConcat(nn::ConcatOp concat) {
  std::optional<Order> order = commonOrder(concat.getPieces());
  if (!order)
    order = orderOfGrowingPiece(concat);
  if (order)
    reorder(concat, *order);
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
    reorder(result, *order);
    for (OpOperand *use : yielded)
      reorder(*use, *order);
  }
}

struct ChooseLayouts : impl::ChooseLayoutsPassBase<ChooseLayouts> {
  void runOnOperation() override {
    for (Operation *loop : collectOps<ctl::WhileOp>(getOperation()))
      layOutGrowingValues(cast<ctl::WhileOp>(loop));
    simplify(getOperation());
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
