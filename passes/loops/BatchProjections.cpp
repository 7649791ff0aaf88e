#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_BATCHPROJECTIONSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Enough trips to amortise reading the weights, and few enough for the results to stay in cache.
constexpr int64_t kChunkTrips = 96;
/// A product with this many rows is efficient already.
constexpr int64_t kEnoughRows = 24;

/// A product of a constant and one row of a tensor, where only the row changes between trips.
struct Projection {
  nn::ReduceOp product;
  nn::ExtractOp input;
  size_t axis = 0;
  /// The row is `firstRow + direction * counter`.
  nn::Polynomial firstRow;
  int64_t direction = 0;
};

bool isDefinedIn(Value value, Region &region) { return region.isAncestor(value.getParentRegion()); }

std::optional<Projection> matchProjection(nn::ReduceOp reduce, ctl::ForOp loop) {
  IterationSpace space(reduce);
  Region &body = loop.getBody();
  auto factors = space.asProduct();
  if (!factors || !reduce.getEpilogue().empty() || !nn::constantOf(factors->second.getSource()) ||
      isDefinedIn(factors->first.getSource(), body) ||
      llvm::any_of(space.extents, [&](const nn::Polynomial &size) { return size.dependsOn(body); }))
    return std::nullopt;
  nn::StridedAccess weights = *space.accessOf(factors->second);
  if (!weights.asConstants() || !space.staysInRange(factors->second))
    return std::nullopt;
  nn::Polynomial rows = 1;
  for (auto [stride, extent] : llvm::zip_equal(weights.strides, space.extents))
    rows = stride == 0 ? rows * extent : rows;
  if (rows.asConstant().value_or(1) >= kEnoughRows)
    return std::nullopt;

  std::optional<Projection> found;
  nn::ExtractOp input = factors->first;
  for (auto [axis, index, size] :
       llvm::enumerate(input.getIndices(), nn::sizesOf(input.getSource()))) {
    if (space.staysBelow(index, size))
      continue;
    nn::Polynomial row = nn::Polynomial::of(index, &body);
    int64_t direction = row.takeCoefficient(body.getArgument(0)).asConstant().value_or(0);
    if (found || std::abs(direction) != 1 || row.dependsOn(body))
      return std::nullopt;
    found = Projection{reduce, input, axis, row, direction};
  }
  return found;
}

/// For a known number of trips, a size that cuts them into nearly equal chunks.
std::optional<int64_t> evenChunk(ctl::ForOp loop) {
  std::optional<int64_t> limit = getConstantIntValue(loop.getLimit());
  if (limit.value_or(0) <= 0 || !matchPattern(loop.getStart(), m_Zero()))
    return std::nullopt;
  return llvm::divideCeilSigned(*limit, llvm::divideCeilSigned(*limit, kChunkTrips));
}

/// Makes `loop` run one chunk of its trips, inside a loop over the chunks.
void splitIntoChunks(ctl::ForOp loop, int64_t chunk) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value trips = nn::createIndex(builder, loop.getLoc(), chunk);
  auto chunks = ctl::ForOp::create(builder, loop.getResultTypes(), loop.getStart(), loop.getLimit(),
                                   trips, loop.getCondition(), loop.getInits());
  loop.replaceAllUsesWith(chunks.getResults());
  Block *body = addBlock(builder, chunks.getBody(), loop.getBody().getArgumentTypes());
  Value first = body->getArgument(0);
  Value left = arith::SubIOp::create(builder, loop.getLimit(), first);
  Value end = arith::AddIOp::create(builder, first, arith::MinUIOp::create(builder, left, trips));
  loop->moveBefore(ctl::ContinueOp::create(builder, Value(), loop.getResults()));
  loop.getStartMutable().set(first);
  loop.getLimitMutable().set(end);
  loop.getConditionMutable().clear();
  loop.getInitsMutable().assign(body->getArguments().drop_front());
}

/// The first and the number of the rows that exist among those that the loop's trips name. A trip
/// that names another one fails its own check before it reads the batch. Even chunks of a fixed
/// tensor take some more, so that the batch has a fixed size.
std::pair<Value, Value> rowsOfChunk(ImplicitLocOpBuilder &builder, Projection &projection,
                                    ctl::ForOp loop, std::optional<int64_t> chunk) {
  Location loc = builder.getLoc();
  nn::Polynomial start = nn::Polynomial::of(loop.getStart());
  nn::Polynomial limit = nn::Polynomial::of(loop.getLimit());
  Value size = nn::createDim(builder, loc, projection.input.getSource(),
                             static_cast<int64_t>(projection.axis));
  auto clamp = [&](const nn::Polynomial &counter, Value lowest) {
    Value row = (projection.firstRow + counter).build(builder, loc);
    return builder.createOrFold<arith::MinSIOp>(builder.createOrFold<arith::MaxSIOp>(row, lowest),
                                                size);
  };
  bool ascends = projection.direction > 0;
  Value low = clamp(ascends ? start : 1 - limit, nn::createIndex(builder, loc, 0));
  if (std::optional<int64_t> all = getConstantIntValue(size); all && chunk) {
    int64_t count = std::min(*all, *chunk);
    return {builder.createOrFold<arith::MinSIOp>(low, nn::createIndex(builder, loc, *all - count)),
            nn::createIndex(builder, loc, count)};
  }
  Value high = clamp(ascends ? limit : 1 - start, low);
  return {low, builder.createOrFold<arith::SubIOp>(high, low)};
}

void batch(Projection projection, ctl::ForOp loop, std::optional<int64_t> chunk) {
  nn::ReduceOp product = projection.product;
  Location loc = product.getLoc();
  ImplicitLocOpBuilder builder(loc, loop);
  IterationSpace space(product);
  auto [low, count] = rowsOfChunk(builder, projection, loop, chunk);
  auto extents = llvm::map_to_vector(
      space.extents, [&](const nn::Polynomial &extent) { return extent.build(builder, loc); });
  size_t rank = product.getType().getRank();
  ValueRange sizes = ArrayRef(extents).take_front(rank);

  auto multiply = [&](ValueRange indices) {
    IRMapping copies;
    for (nn::ExtractOp factor : {projection.input, space.asProduct()->second}) {
      auto at = llvm::map_to_vector(llvm::enumerate(factor.getIndices()), [&](auto index) -> Value {
        if (factor == projection.input && index.index() == projection.axis)
          return arith::AddIOp::create(builder, low, indices[0]);
        return space.rebuild(builder, index.value(), indices.drop_front());
      });
      copies.map(factor.getResult(), nn::ExtractOp::create(builder, factor.getSource(), at));
    }
    for (Value factor : space.summedProduct()->getOperands())
      if (!copies.contains(factor))
        builder.clone(*factor.getDefiningOp(), copies);
    return builder.clone(*space.summedProduct(), copies)->getResult(0);
  };
  Value rows = nn::createReduce(builder, loc, nn::Combiner::Add, concatenated(count, sizes),
                                ArrayRef(extents).drop_front(rank),
                                product.getType().getElementType(), multiply);

  builder.setInsertionPoint(product);
  nn::Polynomial row = projection.firstRow - nn::Polynomial::of(low) +
                       nn::Polynomial::of(loop.getBody().getArgument(0)) * projection.direction;
  SmallVector<AffineExpr> at{builder.getAffineSymbolExpr(0)};
  llvm::append_range(at, builder.getMultiDimIdentityMap(rank).getResults());
  Value view = nn::createView(builder, loc, rows, AffineMap::get(rank, 1, at, builder.getContext()),
                              row.build(builder, loc), sizes);
  product.replaceAllUsesWith(nn::createCast(builder, loc, view, product.getType()));
  product.erase();
}

struct BatchProjections : impl::BatchProjectionsPassBase<BatchProjections> {
  void runOnOperation() override {
    for (Operation *op : collectOps<ctl::ForOp>(getOperation())) {
      auto loop = cast<ctl::ForOp>(op);
      auto next = dyn_cast<ctl::ContinueOp>(loop.getBody().front().back());
      if (!next || next.getCondition() || !matchPattern(loop.getDelta(), m_One()))
        continue;
      SmallVector<Projection, 1> projections;
      for (nn::ReduceOp reduce : loop.getBody().getOps<nn::ReduceOp>())
        if (std::optional<Projection> projection = matchProjection(reduce, loop))
          projections.push_back(*projection);
      std::optional<int64_t> chunk = evenChunk(loop);
      if (!projections.empty())
        splitIntoChunks(loop, chunk.value_or(kChunkTrips));
      for (const Projection &projection : projections)
        batch(projection, loop, chunk);
      batched += projections.size();
    }
  }
};

} // namespace
} // namespace eddy
