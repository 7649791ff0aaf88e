#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_CHUNKATTENTIONPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Two chunks of scores fit in any last-level cache. Smaller ones would pack the keys too often.
constexpr int64_t kChunkScores = int64_t{1} << 19;
/// With fewer scores in all they stay in the cache anyway, and with fewer in one matrix its kernels
/// are too small to share between threads.
constexpr int64_t kFewestScores = 2 * kChunkScores, kFewestPerMatrix = kChunkScores / 8;
/// Chunks have a multiple of this many rows, which fills the register tiles.
constexpr int64_t kRowUnit = 24;

/// Ops that compute a row of a product from the same row of each other's results.
struct Chain {
  /// In order, ending with the product that consumes the scores.
  SmallVector<Operation *> ops;
  Value scores;
  /// The axes of the last op that count matrices and then rows. In the others, they come first.
  SmallVector<int64_t> lastAxes;

  SmallVector<int64_t> axesOf(Operation *op) const {
    return op == ops.back() ? lastAxes : llvm::to_vector(llvm::seq(std::ssize(lastAxes)));
  }
};

bool multipliesVariables(Operation *op) {
  auto product = IterationSpace(op).asProduct();
  return product && !nn::constantOf(product->second.getSource()) &&
         !product->second.getSource().getDefiningOp<kernel::DecodeOp>();
}

/// Whether all that reads `producer` is in the chain, and reads the row that it computes.
bool isReadRowByRow(Operation *producer, const Chain &chain) {
  nn::Polynomials sizes = nn::sizesOf(producer->getResult(0));
  return sizes.size() >= chain.lastAxes.size() &&
         llvm::all_of(producer->getUsers(), [&](Operation *user) {
           std::optional<IterationSpace> space = IterationSpace::around(user);
           if (!isa<nn::ExtractOp>(user) || !space || !llvm::is_contained(chain.ops, space->op()))
             return false;
           for (auto [axis, index, size] :
                llvm::zip(chain.axesOf(space->op()), cast<nn::ExtractOp>(user).getIndices(), sizes))
             if (index != space->indices()[axis] || size != space->extents[axis])
               return false;
           return true;
         });
}

/// Adds the producers of what `op` reads, and theirs, as far back as a product.
void addProducers(Chain &chain, Operation *op) {
  op->walk([&](nn::ExtractOp read) {
    Operation *producer = read.getSource().getDefiningOp();
    bool isFactor = op == chain.ops.back() && read.getSource() != chain.scores;
    if (isFactor || !isa_and_present<nn::MapOp, nn::ReduceOp>(producer) ||
        producer->getBlock() != op->getBlock() || llvm::is_contained(chain.ops, producer) ||
        !isReadRowByRow(producer, chain))
      return;
    chain.ops.insert(
        llvm::lower_bound(chain.ops, producer, std::mem_fn(&Operation::isBeforeInBlock)), producer);
    if (!IterationSpace(producer).asProduct())
      addProducers(chain, producer);
  });
}

std::optional<Chain> matchChain(nn::ReduceOp last) {
  IterationSpace space(last);
  if (!multipliesVariables(last) || last.getExtents().size() != 1)
    return std::nullopt;
  nn::ExtractOp read = space.asProduct()->first;
  if (read.getIndices().size() < 2 || read.getIndices().back() != space.indices().back())
    return std::nullopt;
  Chain chain{{last}, read.getSource()};
  for (Value index : read.getIndices().drop_back()) {
    int64_t axis = llvm::find(space.indices(), index) - space.indices().begin();
    if (axis >= last.getType().getRank() || llvm::is_contained(chain.lastAxes, axis))
      return std::nullopt;
    chain.lastAxes.push_back(axis);
  }
  addProducers(chain, last);
  // A mask that is broadcast at run time may hide that the scores are read row by row.
  auto marksAttention = [](Operation *op) {
    auto reduce = dyn_cast<nn::ReduceOp>(op);
    return reduce && (reduce.getCombiner() == nn::Combiner::Max || multipliesVariables(op));
  };
  if (llvm::none_of(ArrayRef(chain.ops).drop_back(), marksAttention))
    return std::nullopt;
  return chain;
}

/// Builds the loops over matrices and chunks of rows, with a copy of the chain inside.
class Chunker {
public:
  Chunker(const Chain &chain, ImplicitLocOpBuilder &builder)
      : chain(chain), builder(builder), loc(builder.getLoc()),
        sizes(nn::createDims(builder, loc, chain.scores)) {}

  Value isWorthwhile() {
    auto reaches = [&](ValueRange factors, int64_t least) {
      Value count = nn::productOf(nn::polynomialsOf(factors)).build(builder, loc);
      return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge, count, index(least));
    };
    return builder.createOrFold<arith::AndIOp>(
        reaches(sizes, kFewestScores), reaches(ArrayRef(sizes).take_back(2), kFewestPerMatrix));
  }

  Value build(ValueRange resultSizes) {
    Value columns = builder.createOrFold<arith::MaxSIOp>(sizes.back(), index(1));
    Value units = builder.createOrFold<arith::DivUIOp>(index(kChunkScores / kRowUnit), columns);
    chunkRows = builder.createOrFold<arith::MulIOp>(
        builder.createOrFold<arith::MaxSIOp>(units, index(1)), index(kRowUnit));
    Type element = getElementTypeOrSelf(chain.ops.back()->getResult(0));
    return buildLoops(nn::createEmpty(builder, loc, resultSizes, element));
  }

private:
  Value buildLoops(Value result) {
    if (counters.size() == chain.lastAxes.size())
      return buildChunk(result);
    Value step = counters.size() + 1 == chain.lastAxes.size() ? chunkRows : index(1);
    auto loop = ctl::ForOp::create(builder, result.getType(), index(0), sizes[counters.size()],
                                   step, Value(), result);
    OpBuilder::InsertionGuard guard(builder);
    Block *body = addBlock(builder, loop.getBody(), {builder.getI64Type(), result.getType()});
    counters.push_back(body->getArgument(0));
    ctl::ContinueOp::create(builder, Value(), buildLoops(body->getArgument(1)));
    return loop.getResult(0);
  }

  Value buildChunk(Value result) {
    Value left = arith::SubIOp::create(builder, sizes.end()[-2], counters.back());
    rows = arith::MinSIOp::create(builder, left, chunkRows);
    for (Operation *op : chain.ops)
      chunks[op->getResult(0)] = copy(op);
    Value chunk = chunks[chain.ops.back()->getResult(0)];
    SmallVector<Value> extents = nn::createDims(builder, loc, chunk);
    return nn::createScatter(
        builder, loc, result, extents, std::ssize(extents), [&](ValueRange at) {
          nn::StoreOp::create(builder, nn::createExtract(builder, loc, chunk, at),
                              inWhole(chain.ops.back(), at));
        });
  }

  /// Of the sizes or indices of `op`, those that a chunk has, with `row` for that of the rows.
  SmallVector<Value> inChunk(Operation *op, ValueRange whole, Value row) const {
    SmallVector<int64_t> axes = chain.axesOf(op);
    SmallVector<Value> kept;
    for (int64_t axis : llvm::seq(std::ssize(whole)))
      if (axis == axes.back() || !llvm::is_contained(axes, axis))
        kept.push_back(axis == axes.back() ? row : whole[axis]);
    return kept;
  }

  /// The arguments of `op`'s body for those of its copy's.
  SmallVector<Value> inWhole(Operation *op, ValueRange arguments) {
    SmallVector<int64_t> axes = chain.axesOf(op);
    SmallVector<Value> whole(arguments.size() + axes.size() - 1);
    for (auto [axis, counter] : llvm::zip_equal(axes, counters))
      whole[axis] = counter;
    auto next = arguments.begin();
    for (int64_t axis : llvm::seq(std::ssize(whole))) {
      if (axis == axes.back())
        whole[axis] = arith::AddIOp::create(builder, whole[axis], row = *next++);
      else if (!whole[axis])
        whole[axis] = *next++;
    }
    return whole;
  }

  Value copy(Operation *op) {
    SmallVector<Value> shape = inChunk(op, nn::createDims(builder, loc, op->getResult(0)), rows);
    Type element = getElementTypeOrSelf(op->getResult(0));
    auto body = [&](ValueRange at) { return copyBody(op->getRegion(0), at); };
    auto reduce = dyn_cast<nn::ReduceOp>(op);
    if (!reduce)
      return nn::createMap(builder, op->getLoc(), shape, element, body);
    nn::ReduceOp copied = nn::createReduce(builder, op->getLoc(), reduce.getCombiner(), shape,
                                           reduce.getExtents(), reduce.getCombinedType(), body);
    if (!reduce.getEpilogue().empty())
      nn::addEpilogue(builder, copied,
                      [&](ValueRange at) { return copyBody(reduce.getEpilogue(), at); });
    return copied;
  }

  Value copyBody(Region &body, ValueRange arguments) {
    Value element = cloneBody(builder, body, inWhole(body.getParentOp(), arguments));
    builder.getBlock()->walk([&](nn::ExtractOp read) {
      if (Value chunk = chunks.lookup(read.getSource()))
        read->setOperands(
            concatenated(chunk, inChunk(read.getSource().getDefiningOp(), read.getIndices(), row)));
    });
    return element;
  }

  Value index(int64_t value) { return nn::createIndex(builder, loc, value); }

  const Chain &chain;
  ImplicitLocOpBuilder &builder;
  Location loc;
  SmallVector<Value> sizes, counters;
  /// The rows of a whole chunk and of the present one, and the index among them in the present
  /// body.
  Value chunkRows, rows, row;
  DenseMap<Value, Value> chunks;
};

/// The chain stays as the other arm of a branch, which disappears where the sizes are known.
bool chunk(const Chain &chain) {
  Operation *last = chain.ops.back();
  Value result = last->getResult(0);
  ImplicitLocOpBuilder builder(last->getLoc(), last);
  Location loc = last->getLoc();
  Chunker chunker(chain, builder);
  Value worthwhile = chunker.isWorthwhile();
  if (matchPattern(worthwhile, m_Zero()))
    return false;
  SmallVector<Value> sizes = nn::createDims(builder, loc, result);
  auto branch = ctl::CaseOp::create(builder, result.getType(), worthwhile, 2);
  Value sized = nn::createReshape(builder, loc, branch.getResult(0), sizes);
  result.replaceAllUsesWith(nn::createCast(builder, loc, sized, result.getType()));
  addBlock(builder, branch.getArms()[1]);
  ctl::YieldOp::create(builder,
                       nn::createCast(builder, loc, chunker.build(sizes), result.getType()));
  addBlock(builder, branch.getArms()[0]);
  auto yield = ctl::YieldOp::create(builder, result);
  for (Operation *op : chain.ops)
    op->moveBefore(yield);
  if (matchPattern(worthwhile, m_One())) {
    IRRewriter rewriter(builder);
    replaceByBlock(rewriter, branch, branch.getArms()[1].front());
  }
  return true;
}

struct ChunkAttention : impl::ChunkAttentionPassBase<ChunkAttention> {
  void runOnOperation() override {
    bool changed = false;
    for (Operation *op : collectOps<nn::ReduceOp>(getOperation()))
      if (std::optional<Chain> chain = matchChain(cast<nn::ReduceOp>(op)))
        changed |= chunk(*chain);
    if (changed)
      simplify(getOperation());
  }
};

} // namespace
} // namespace eddy
