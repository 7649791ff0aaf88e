#include "dialects/analysis/IterationSpace.h"

#include "dialects/analysis/Speculation.h"

#include "dialects/nn/Constants.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/LoopInvariantCodeMotionUtils.h>

using namespace mlir;

namespace eddy {
namespace {

constexpr int64_t kSlowOpCost = 12;

/// The extents that an op lists for `region`, after those of its result.
ValueRange listedExtents(Region &region) {
  if (auto scatter = dyn_cast<nn::ScatterOp>(region.getParentOp()))
    return scatter.getExtents();
  auto reduce = dyn_cast<nn::ReduceOp>(region.getParentOp());
  return reduce && &region == &reduce.getBody() ? ValueRange(reduce.getExtents()) : ValueRange();
}

nn::ExtractOp readBehind(Value factor) {
  Operation *cast = factor.getDefiningOp();
  if (isa_and_present<arith::ExtFOp, arith::ExtSIOp>(cast) ||
      (isa_and_present<arith::SIToFPOp>(cast) &&
       cast->getOperand(0).getType().getIntOrFloatBitWidth() <= 16))
    factor = cast->getOperand(0);
  return factor.getDefiningOp<nn::ExtractOp>();
}

} // namespace

IterationSpace::IterationSpace(Region &region) : region(&region) {
  if (!isa<nn::ScatterOp>(op()))
    extents = nn::sizesOf(op()->getResult(0));
  llvm::append_range(extents, nn::polynomialsOf(listedExtents(region)));
}

std::optional<IterationSpace> IterationSpace::around(Operation *op) {
  for (Region *region = op->getParentRegion(); region; region = region->getParentRegion())
    if (isa_and_present<nn::MapOp, nn::ReduceOp, nn::ScatterOp>(region->getParentOp()))
      return IterationSpace(*region);
  return std::nullopt;
}

SmallVector<Value> IterationSpace::createExtents(OpBuilder &builder) const {
  SmallVector<Value> values;
  if (!isa<nn::ScatterOp>(op()))
    values = nn::createDims(builder, op()->getLoc(), op()->getResult(0));
  llvm::append_range(values, listedExtents(*region));
  return values;
}

double IterationSpace::estimateRuns() const {
  // A product of the polynomials themselves could wrap around.
  return llvm::product_of(
      llvm::map_range(extents,
                      [](const nn::Polynomial &size) { return size.estimate(kTypicalSize); }),
      1.0);
}

int64_t IterationSpace::cost() const {
  int64_t total = 0;
  region->walk([&](Operation *inner) {
    bool isIndexing = isa<arith::AddIOp, arith::MulIOp, arith::ConstantOp, nn::DimOp>(inner);
    if (isa<math::MathDialect>(inner->getDialect()) ||
        isa<arith::DivFOp, arith::DivSIOp, arith::RemSIOp>(inner))
      total += kSlowOpCost;
    else if (!isIndexing && !inner->hasTrait<OpTrait::IsTerminator>())
      ++total;
  });
  return total;
}

SmallVector<nn::ExtractOp> IterationSpace::reads() const {
  SmallVector<nn::ExtractOp> found;
  region->walk([&](nn::ExtractOp read) { found.push_back(read); });
  return found;
}

std::optional<nn::StridedAccess> IterationSpace::accessOf(Value tensor, ValueRange at) const {
  nn::StridedAccess access{nn::positionIn(tensor, polynomialsOf(at)), {}};
  for (Value index : indices()) {
    access.strides.push_back(access.offset.takeCoefficient(index));
    if (access.strides.back().dependsOn(*region))
      return std::nullopt;
  }
  return access.offset.dependsOn(*region) ? std::nullopt : std::optional(access);
}

bool IterationSpace::staysBelow(Value index, const nn::Polynomial &size) const {
  nn::Polynomial position = nn::Polynomial::of(index, region);
  SmallVector<int64_t> shape;
  SmallVector<int64_t> steps;
  for (auto [loop, extent] : llvm::zip_equal(indices(), extents)) {
    std::optional<int64_t> step = position.takeCoefficient(loop).asConstant();
    if (step == 1 && position == 0 && steps.empty() && extent == size)
      return true;
    if (step == 0)
      continue;
    if (!step || extent.asConstant().value_or(0) <= 0)
      return false;
    shape.push_back(*extent.asConstant());
    steps.push_back(*step);
  }
  return nn::staysWithin(size.asConstant().value_or(0), shape, steps,
                         position.asConstant().value_or(-1));
}

bool IterationSpace::staysInRange(nn::ExtractOp read) const {
  return llvm::equal(
      read.getIndices(), nn::sizesOf(read.getSource()),
      [&](Value index, const nn::Polynomial &size) { return staysBelow(index, size); });
}

Value IterationSpace::rebuild(OpBuilder &builder, Value index, ValueRange newIndices) const {
  Location loc = index.getLoc();
  return nn::Polynomial::of(index, region).build(builder, loc, [&](nn::Polynomial::Factor factor) {
    const auto *loop = llvm::find(indices(), factor.value);
    return loop == indices().end() ? factor.build(builder, loc) : newIndices[loop->getArgNumber()];
  });
}

Operation *IterationSpace::summedProduct() const {
  auto reduce = dyn_cast<nn::ReduceOp>(op());
  if (!reduce || region != &reduce.getBody() || reduce.getCombiner() != nn::Combiner::Add)
    return nullptr;
  Operation *term = body().back().getOperand(0).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(term) ? term : nullptr;
}

arith::ExtUIOp IterationSpace::unsignedFactor() const {
  Operation *product = summedProduct();
  auto widened = product ? product->getOperand(0).getDefiningOp<arith::ExtUIOp>() : nullptr;
  return widened && widened.getIn().getType().isInteger(8) && widened.getType().isInteger(32) &&
                 widened.getIn().getDefiningOp<nn::ExtractOp>()
             ? widened
             : nullptr;
}

std::optional<std::pair<nn::ExtractOp, nn::ExtractOp>> IterationSpace::asProduct() const {
  Operation *product = summedProduct();
  if (!product)
    return std::nullopt;
  arith::ExtUIOp bytes = unsignedFactor();
  auto lhs = readBehind(bytes ? bytes.getIn() : product->getOperand(0));
  auto rhs = readBehind(product->getOperand(1));
  for (nn::ExtractOp read : {lhs, rhs})
    if (!read || read->getBlock() != &body() || !accessOf(read))
      return std::nullopt;
  if (lhs == rhs)
    return std::nullopt;
  bool swaps = !bytes && nn::constantOf(lhs.getSource()) && !nn::constantOf(rhs.getSource());
  return swaps ? std::pair(rhs, lhs) : std::pair(lhs, rhs);
}

void hoistInvariantScalars(Operation *op) {
  SmallVector<Region *> regions;
  op->walk([&](Region *region) { regions.push_back(region); });
  // Inner regions come first, so an op can move through several.
  for (Region *region : regions)
    moveLoopInvariantCode(
        region,
        [](Value value, Region *from) { return !from->isAncestor(value.getParentRegion()); },
        [](Operation *inner, Region *) {
          return inner->getNumRegions() == 0 && canRunAnywhere(inner);
        },
        [](Operation *inner, Region *from) { inner->moveBefore(from->getParentOp()); });
}

Value spliceBody(OpBuilder &builder, Region &body, ValueRange arguments) {
  auto yield = cast<nn::YieldOp>(body.front().back());
  IRRewriter(builder).inlineBlockBefore(&body.front(), builder.getBlock(),
                                        builder.getInsertionPoint(), arguments);
  Value yielded = yield.getValue();
  yield.erase();
  return yielded;
}

Value cloneBody(OpBuilder &builder, Region &body, ValueRange arguments, Value wanted) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.front().without_terminator())
    builder.clone(op, mapping);
  return mapping.lookupOrDefault(wanted ? wanted : body.front().back().getOperand(0));
}

bool piecesFit(nn::ConcatOp concat) {
  SmallVector<int64_t> shape(concat.getType().getShape());
  int64_t total = std::exchange(shape[concat.getAxis()], ShapedType::kDynamic);
  auto sum = SaturatedInteger::wrap(0);
  for (Type type : concat.getPieces().getTypes()) {
    ArrayRef<int64_t> piece = cast<ShapedType>(type).getShape();
    if (failed(verifyCompatibleShape(piece, shape)))
      return false;
    sum = sum + SaturatedInteger::wrap(piece[concat.getAxis()]);
  }
  return succeeded(verifyCompatibleDims({total, sum.asInteger()}));
}

bool joinsConsecutively(nn::ConcatOp concat) {
  return llvm::all_of(concat.getType().getShape().take_front(concat.getAxis()),
                      [](int64_t size) { return size == 1; });
}

Value underlyingTensor(Value tensor) {
  while (isa_and_present<nn::ViewOp, nn::ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

} // namespace eddy
