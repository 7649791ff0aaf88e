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
      : thread(thread), emitter(thread.emitter), nest(thread.nest), accumulators(nest, emitter),
        results(product(thread.parallelSizes())), terms(product(nest.reducedSizes())),
        termsAreNeighbours(results.is(1) || readsAlongTerms()), splits(chooseSplits()),
        atOnce(kBlockThreads / splits),
        split(termsAreNeighbours ? thread.inBlock % splits : thread.inBlock / atOnce) {}

  Grid emit() {
    Index own = termsAreNeighbours ? thread.inBlock / splits : thread.inBlock % atOnce;
    emitter.loop(thread.block * atOnce, results, thread.blocks * atOnce, [&](Index first) {
      // A thread beyond the last result repeats that one, so that all reach the same barriers.
      Indices point = pointNumbered(min(first + own, results - 1), thread.parallelSizes());
      Values combined = combineWarps(combineLanes(combineOwnTerms(point)));
      Value stores = arith::AndIOp::create(emitter, emitter.equal(split, 0),
                                           emitter.less(first + own, results));
      emitter.branch(stores, [&] { thread.finish(point, accumulators.results(combined)); });
    });
    return gridFor(results, atOnce);
  }

private:
  /// Neighbouring threads should read neighbouring elements of an input that differs by result.
  bool readsAlongTerms() const {
    return llvm::any_of(nest.reduction->terms.inputs, [&](const Access &input) {
      Index step = input.strides[nest.columnDim()];
      return input.buffer.address && !input.encoding && input.strides.back().is(1) && !step.is(0) &&
             !step.is(1);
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

  Values combineOwnTerms(const Indices &result) {
    auto addTerm = [&](const Indices &term, const Values &state) {
      Indices point = result;
      point.append(term);
      Values own = thread.yieldAt(nest.reduction->terms, point);
      return accumulators.append(state, accumulators.ofTerms(own, point.back()));
    };
    if (terms.is(0))
      return accumulators.identity();
    TermLoops loops(emitter, accumulators);
    if (splits.is(1))
      return loops.overBox(nest.reducedSizes(), 1, accumulators.identity(), addTerm);
    auto addOwnTerms = [&](Index begin, Index end, const Values &initial) {
      return emitter.loop(begin + split, end, splits, initial,
                          [&](Index number, const Values &state) {
                            return addTerm(pointNumbered(number, nest.reducedSizes()), state);
                          });
    };
    return loops.overRanges(terms, splits, 1, accumulators.identity(), addOwnTerms);
  }

  Values onlyIf(Value condition, const Values &otherwise, function_ref<Values()> then) {
    return emitter.branch(condition, ValueRange(otherwise).getTypes(), then,
                          [&] { return otherwise; });
  }

  Values combineLanes(Values state) {
    for (int64_t distance = 1; distance < kWarpThreads; distance *= 2) {
      Value sharesResult =
          termsAreNeighbours ? emitter.less(distance, splits) : emitter.less(atOnce, distance + 1);
      auto exchange = [&](Value value) { return thread.exchange(value, distance); };
      state = onlyIf(sharesResult, state, [&] {
        return accumulators.join(state, llvm::map_to_vector(state, exchange));
      });
    }
    return state;
  }

  /// The state is whole only in the thread of the first split.
  Values combineWarps(const Values &state) {
    Index step = termsAreNeighbours ? kWarpThreads : max(atOnce, kWarpThreads);
    Index end = termsAreNeighbours ? splits : kBlockThreads;
    return onlyIf(emitter.less(step, end), state, [&] {
      SmallVector<Pointer> own;
      for (Value value : state) {
        own.push_back(
            emitter.advance(thread.share(value.getType(), kBlockThreads), thread.inBlock));
        emitter.store(value, own.back());
      }
      thread.barrier();
      auto add = [&](Index distance, const Values &part) {
        return accumulators.join(part, llvm::map_to_vector(own, [&](Pointer place) {
                                   return emitter.load(emitter.advance(place, distance));
                                 }));
      };
      Values whole = onlyIf(emitter.equal(split, 0), state,
                            [&] { return emitter.loop(step, end, step, state, add); });
      thread.barrier();
      return whole;
    });
  }

  Thread &thread;
  Emitter &emitter;
  const LoopNest &nest;
  Accumulators accumulators;
  Index results, terms;
  bool termsAreNeighbours;
  /// The threads for each result, the results for each block, and this thread's part of its result.
  Index splits, atOnce, split;
};

} // namespace

Grid emitReduction(Thread &thread) { return Reducer(thread).emit(); }

} // namespace eddy::codegen::gpu
