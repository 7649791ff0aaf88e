// Attention with an online softmax. A block takes a row for each of its warps, and passes over
// their keys in chunks of one for each thread. Where the rows are too few to fill a GPU, as in
// decoding, several blocks each take a part of the keys, and the last of them joins their records.
#include "compiler/codegen/gpu/kernels/Thread.h"

#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

using enum arith::CmpFPredicate;

constexpr int64_t kRows = kWarps, kChunkKeys = kBlockThreads;
/// The blocks that parts may add up to. It does not follow the GPU, so that the results do not.
constexpr int64_t kMostParts = 128;

class FusedAttention {
public:
  explicit FusedAttention(Thread &thread)
      : thread(thread), emitter(thread.emitter), attention(*thread.nest.attention),
        real(emitter.getF32Type()), columns(*thread.nest.sizes.back().constant()),
        batchSizes(ArrayRef(thread.nest.sizes).take_front(attention.batchDims)),
        rowSizes(ArrayRef(thread.nest.sizes).drop_front(attention.batchDims).drop_back()),
        rows(product(rowSizes)), keys(max(attention.keys, 0)),
        across(std::min<int64_t>(static_cast<int64_t>(llvm::bit_ceil<uint64_t>(columns)),
                                 kBlockThreads)),
        ownColumns(llvm::divideCeilSigned(columns, across)), recordFloats(kRows * (columns + 2)),
        queries(thread.share(real, std::max(kRows * attention.features, recordFloats))),
        weights(thread.share(real, kRows * kChunkKeys * ownColumns)),
        factors(thread.share(real, kRows)),
        records(thread.reserve(real, kMostParts * recordFloats)),
        counters(thread.reserve(emitter.getI64Type(), kMostParts)) {}

  Grid emit() {
    Index tiles = ceilDiv(rows, kRows), groups = product(batchSizes) * tiles;
    Index chunks = ceilDiv(keys, kChunkKeys);
    Index parts = max(min(kMostParts / max(groups, 1), chunks), 1);
    Index partKeys = ceilDiv(chunks, parts) * kChunkKeys;
    emitter.loop(thread.block, groups * parts, thread.blocks, [&](Index number) {
      Index group = number / parts, first = number % parts * partKeys;
      batch = pointNumbered(group / tiles, batchSizes);
      firstRow = group % tiles * kRows;
      Values state = passOver(first, min(first + partKeys, keys));
      Value isAlone = emitter.equal(parts, 1);
      auto recordOf = [&](Index part) -> Pointer {
        Pointer far = at(records, (group * parts + part) * recordFloats);
        return {emitter.createOrFold<arith::SelectOp>(isAlone, queries.address, far.address), real};
      };
      write(state, recordOf(number % parts));
      Value joins = emitter.branch(
          isAlone, isAlone.getType(), [&] { return Values{isAlone}; },
          [&] { return Values{thread.arrivesLast(at(counters, group), parts)}; })[0];
      thread.barrier();
      emitter.branch(joins, [&] { join(recordOf(0), parts); });
      thread.barrier();
    });
    return {.blocks = gridFor(groups * parts, 1).blocks, .isTiled = true, .hasScratch = true};
  }

private:
  /// What a thread carries: its warp's row's peak and total, and then its own sums, row by row.
  enum : uint8_t { Peak, Total, Sums };

  Pointer at(Pointer first, Index offset) const { return emitter.advance(first, offset); }
  Value number(float value) const { return emitter.constant(emitter.getF32FloatAttr(value), 1); }
  Value add(Value one, Value other) const { return arith::AddFOp::create(emitter, one, other); }
  Value multiplyAdd(Value one, Value other, Value sum) const {
    return LLVM::FMAOp::create(emitter, one, other, sum);
  }
  /// It passes over a NaN in `challenger`, which shows in its own weight.
  Value higher(Value peak, Value challenger) const {
    return arith::MaxNumFOp::create(emitter, peak, challenger);
  }
  Value weightOf(Value score, Value peak) const {
    Value isHidden = arith::CmpFOp::create(emitter, OEQ, peak, number(-INFINITY));
    Value shift = arith::SelectOp::create(emitter, isHidden, number(0), peak);
    return math::ExpOp::create(emitter, arith::SubFOp::create(emitter, score, shift));
  }
  /// A row past the last repeats it.
  Indices pointOf(Index row, Index last) const {
    return joined(joined(batch, pointNumbered(min(firstRow + row, rows - 1), rowSizes)), last);
  }
  Values loadRows(Pointer first) const {
    Values all = thread.loadWide(first);
    all.append(thread.loadWide(at(first, Thread::kWideElements)));
    return all;
  }

  Values passOver(Index begin, Index end) const {
    thread.forOwn(kRows * attention.features, [&](Index place) {
      Value query = thread.yieldAt(attention.query, pointOf(place % kRows, place / kRows))[0];
      emitter.store(query, at(queries, place));
    });
    thread.barrier();
    Values initial(Sums + (kRows * ownColumns), number(0));
    initial[Peak] = number(-INFINITY);
    return emitter.loop(begin, end, kChunkKeys, initial, [&](Index first, const Values &earlier) {
      Index count = min(end - first, kChunkKeys);
      auto addChunk = [&] {
        Values state = earlier;
        multiplyByKeys(first, count);
        weigh(state, first, count);
        addValues(MutableArrayRef(state).drop_front(Sums), first, count);
        return state;
      };
      return emitter.branch(isAnyVisible(earlier[Peak], first, count),
                            ValueRange(earlier).getTypes(), addChunk, [&] { return earlier; });
    });
  }

  /// Folds over the keys of the chunk that fall to this thread of its warp.
  Value foldKeys(Index count, Value initial, function_ref<Value(Index, Value)> step) const {
    return emitter.loop(
        thread.inWarp, count, kWarpThreads, {initial},
        [&](Index key, const Values &sofar) { return Values{step(key, sofar[0])}; })[0];
  }

  Value isAnyVisible(Value peak, Index first, Index count) const {
    if (!attention.isMasked)
      return emitter.less(0, 1);
    Value limit = arith::SelectOp::create(
        emitter, arith::CmpFOp::create(emitter, OGT, peak, number(Attention::kOrdinaryScore)),
        number(Attention::kHiddenScore), number(-INFINITY));
    auto either = [&](Value one, Value other) -> Value {
      return arith::OrIOp::create(emitter, one, other);
    };
    Value seen = foldKeys(count, emitter.zero(emitter.getI32Type()), [&](Index key, Value any) {
      Value score =
          thread.yieldAt(attention.score, pointOf(thread.warp, first + key), number(0))[0];
      return either(any, arith::ExtUIOp::create(emitter, any.getType(),
                                                arith::CmpFOp::create(emitter, UGT, score, limit)));
    });
    return arith::TruncIOp::create(emitter, emitter.getI1Type(), thread.acrossBlock(seen, either));
  }

  void multiplyByKeys(Index first, Index count) const {
    thread.forOwn(count, [&](Index key) {
      Values dots = emitter.loop(
          0, attention.features, 1, Values(kRows, number(0)), [&](Index feature, Values sums) {
            Value own = thread.yieldAt(attention.key, joined(batch, {first + key, feature}))[0];
            for (auto [sum, query] : llvm::zip_equal(sums, loadRows(at(queries, feature * kRows))))
              sum = multiplyAdd(query, own, sum);
            return sums;
          });
      for (int64_t row : llvm::seq(kRows))
        emitter.store(dots[row], at(weights, key * kRows + row));
    });
    thread.barrier();
  }

  /// Each warp turns the dot products of its row into weights.
  void weigh(Values &state, Index first, Index count) const {
    auto placeOf = [&](Index key) { return at(weights, key * kRows + thread.warp); };
    Value peak = foldKeys(count, state[Peak], [&](Index key, Value highest) {
      Value score = thread.yieldAt(attention.score, pointOf(thread.warp, first + key),
                                   emitter.load(placeOf(key)))[0];
      emitter.store(score, placeOf(key));
      return higher(highest, score);
    });
    peak = thread.acrossWarp(peak, std::bind_front(&FusedAttention::higher, this));
    Value total = foldKeys(count, number(0), [&](Index key, Value sum) {
      Value weight = weightOf(emitter.load(placeOf(key)), peak);
      emitter.store(weight, placeOf(key));
      return add(sum, weight);
    });
    Value factor = weightOf(std::exchange(state[Peak], peak), peak);
    state[Total] =
        multiplyAdd(state[Total], factor,
                    thread.acrossWarp(total, std::bind_front(&FusedAttention::add, this)));
    emitter.branch(emitter.equal(thread.inWarp, 0),
                   [&] { emitter.store(factor, at(factors, thread.warp)); });
    thread.barrier();
  }

  /// Neighbouring threads take neighbouring columns, and those beyond the columns other keys.
  void addValues(MutableArrayRef<Value> sums, Index first, Index count) const {
    Values added = emitter.loop(
        thread.inBlock / across, count, kBlockThreads / across, Values(sums.size(), number(0)),
        [&](Index key, Values partial) {
          Values ofRows = loadRows(at(weights, key * kRows));
          for (int64_t own : llvm::seq(ownColumns)) {
            Index column = min(thread.inBlock % across + own * across, columns - 1);
            Value value = thread.yieldAt(attention.value, joined(batch, {first + key, column}))[0];
            for (int64_t row : llvm::seq(kRows))
              partial[(own * kRows) + row] =
                  multiplyAdd(ofRows[row], value, partial[(own * kRows) + row]);
          }
          return partial;
        });
    Values shrinking = loadRows(factors);
    for (auto [place, sum] : llvm::enumerate(sums))
      sum = multiplyAdd(sum, shrinking[place % kRows], added[place]);
    thread.barrier();
  }

  /// A record has for each row its sums, its peak and its total.
  void write(const Values &state, Pointer record) const {
    for (int64_t place : llvm::seq(kRows * ownColumns))
      emitter.store(state[Sums + place], at(weights, thread.inBlock + place * kBlockThreads));
    thread.barrier();
    thread.forOwn(kRows * columns, [&](Index place) {
      Index row = place / columns, column = place % columns;
      Pointer first =
          at(weights, (column / across * kRows + row) * kBlockThreads + column % across);
      Value sum = emitter.loop(0, kBlockThreads, across, {number(0)},
                               [&](Index split, const Values &sofar) {
                                 return Values{add(sofar[0], emitter.load(at(first, split)))};
                               })[0];
      emitter.store(sum, at(record, row * (columns + 2) + column));
    });
    emitter.branch(emitter.equal(thread.inWarp, 0), [&] {
      for (int64_t field : {Peak, Total})
        emitter.store(state[field], at(record, thread.warp * (columns + 2) + columns + field));
    });
  }

  void join(Pointer first, Index parts) const {
    thread.forOwn(min(rows - firstRow, kRows) * columns, [&](Index place) {
      Index row = place / columns, column = place % columns;
      auto field = [&](Index part, Index offset) {
        return emitter.load(at(first, part * recordFloats + row * (columns + 2) + offset));
      };
      Value peak =
          emitter.loop(0, parts, 1, {number(-INFINITY)}, [&](Index part, const Values &sofar) {
            return Values{higher(sofar[0], field(part, columns + Peak))};
          })[0];
      Values whole =
          emitter.loop(0, parts, 1, Values(2, number(0)), [&](Index part, const Values &sofar) {
            Value weight = weightOf(field(part, columns + Peak), peak);
            return Values{multiplyAdd(field(part, column), weight, sofar[0]),
                          multiplyAdd(field(part, columns + Total), weight, sofar[1])};
          });
      thread.finish(pointOf(row, column), whole);
    });
  }

  Thread &thread;
  Emitter &emitter;
  const Attention &attention;
  Type real;
  int64_t columns;
  ArrayRef<Index> batchSizes, rowSizes;
  Index rows, keys;
  /// The threads that span the columns, and how many each of them has.
  int64_t across, ownColumns, recordFloats;
  /// In shared memory, with the rows innermost. The queries make way for a record that stays in the
  /// block, and the weights for all threads' sums.
  Pointer queries, weights, factors;
  Pointer records, counters;
  /// Where the block is.
  Indices batch;
  Index firstRow;
};

} // namespace

Grid emitAttention(Thread &thread) { return FusedAttention(thread).emit(); }

} // namespace eddy::codegen::gpu
