// A block takes several results at a time, and splits the terms of each among its threads. For a
// product of few rows this is a matrix-vector kernel with a split sum.
#include "compiler/codegen/gpu/kernels/Thread.h"
#include "compiler/codegen/loops/BlockedSum.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

/// Splitting further would not make a large GPU any busier.
constexpr int64_t kEnoughThreads = int64_t{1} << 16;
/// Eight f32 fill the 32 bytes that memory is read in.
constexpr int64_t kFewestNeighbours = 8;

class Reducer {
public:
  explicit Reducer(Thread &thread)
      : thread(thread), emitter(thread.emitter), nest(thread.nest),
        results(product(thread.parallelSizes())), terms(product(nest.reducedSizes())),
        termsAreNeighbours(results.is(1) || readsAlongTerms()), splits(chooseSplits()),
        atOnce(kBlockThreads / splits),
        split(termsAreNeighbours ? thread.inBlock % splits : thread.inBlock / atOnce) {}

  Grid emit() {
    Index own = termsAreNeighbours ? thread.inBlock / splits : thread.inBlock % atOnce;
    emitter.loop(thread.block * atOnce, results, thread.blocks * atOnce, [&](Index first) {
      // A thread beyond the last result repeats that one, so that all reach the same barriers.
      Indices point = pointNumbered(min(first + own, results - 1), thread.parallelSizes());
      Value combined = combineWarps(combineLanes(combineOwnTerms(point)));
      Value stores = arith::AndIOp::create(emitter, emitter.equal(split, 0),
                                           emitter.less(first + own, results));
      emitter.branch(stores, [&] { thread.finish(point, combined); });
    });
    return gridFor(results, atOnce);
  }

private:
  /// Neighbouring threads should read neighbouring elements of an input that differs by result.
  bool readsAlongTerms() const {
    return llvm::any_of(nest.reduction->body.inputs, [&](const Access &input) {
      Index step = input.strides[nest.columnDim()];
      return input.buffer.address && input.strides.back().is(1) && !step.is(0) && !step.is(1);
    });
  }

  /// A power of two.
  Index chooseSplits() {
    Index chosen = 1;
    for (int64_t count = 2; count <= kBlockThreads; count *= 2) {
      int64_t mostResults = kEnoughThreads / count;
      if (termsAreNeighbours && count <= kWarpThreads)
        mostResults = INT64_MAX;
      else if (!termsAreNeighbours && kBlockThreads / count < kFewestNeighbours)
        mostResults = kBlockThreads / count;
      Index ifFewResults = emitter.select(emitter.less(mostResults, results), chosen, count);
      chosen = emitter.select(emitter.less(terms, 2 * count), chosen, ifFewResults);
    }
    return chosen;
  }

  Value combineOwnTerms(const Indices &result) {
    Value identity = nest.reduction->identity;
    auto addTerm = [&](const Indices &term, const Values &sum) -> Values {
      Indices point = result;
      point.append(term);
      return {thread.combine(sum.front(), thread.termAt(point))};
    };
    if (terms.is(0))
      return identity;
    TermLoops loops(emitter, *nest.reduction);
    if (splits.is(1))
      return loops.overBox(nest.reducedSizes(), 1, {identity}, addTerm).front();
    auto addOwnTerms = [&](Index begin, Index end, const Values &initial) {
      return emitter.loop(begin + split, end, splits, initial,
                          [&](Index number, const Values &sum) {
                            return addTerm(pointNumbered(number, nest.reducedSizes()), sum);
                          });
    };
    return loops.overRanges(terms, splits, 1, {identity}, addOwnTerms).front();
  }

  Value onlyIf(Value condition, Value otherwise, function_ref<Value()> then) {
    return emitter
        .branch(
            condition, otherwise.getType(), [&] { return Values{then()}; },
            [&] { return Values{otherwise}; })
        .front();
  }

  Value combineLanes(Value sum) {
    for (int64_t distance = 1; distance < kWarpThreads; distance *= 2) {
      Value sharesResult =
          termsAreNeighbours ? emitter.less(distance, splits) : emitter.less(atOnce, distance + 1);
      sum = onlyIf(sharesResult, sum,
                   [&] { return thread.combine(sum, thread.exchange(sum, distance)); });
    }
    return sum;
  }

  /// The result is whole only in the thread of the first split.
  Value combineWarps(Value sum) {
    Index step = termsAreNeighbours ? kWarpThreads : max(atOnce, kWarpThreads);
    Index end = termsAreNeighbours ? splits : kBlockThreads;
    return onlyIf(emitter.less(step, end), sum, [&] {
      Pointer own = emitter.advance(thread.share(sum.getType(), kBlockThreads), thread.inBlock);
      emitter.store(sum, own);
      thread.barrier();
      Value whole = onlyIf(emitter.equal(split, 0), sum, [&] {
        auto add = [&](Index distance, const Values &part) -> Values {
          return {thread.combine(part.front(), emitter.load(emitter.advance(own, distance)))};
        };
        return emitter.loop(step, end, step, {sum}, add).front();
      });
      thread.barrier();
      return whole;
    });
  }

  Thread &thread;
  Emitter &emitter;
  const LoopNest &nest;
  Index results, terms;
  bool termsAreNeighbours;
  /// The threads for each result, the results for each block, and this thread's part of its result.
  Index splits, atOnce, split;
};

} // namespace

Grid emitReduction(Thread &thread) { return Reducer(thread).emit(); }

} // namespace eddy::codegen::gpu
