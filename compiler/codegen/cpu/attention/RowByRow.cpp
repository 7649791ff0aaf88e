// Attention for a few rows, as in a step of a decoder. Keys and values are read where they lie, and
// the rows of all heads take each block in turn, so that a cache is read once from end to end.

#include "compiler/codegen/cpu/Vectorizer.h"
#include "compiler/codegen/cpu/attention/Attention.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

constexpr int64_t kBlockKeys = 32;
/// The registers of sums that pass the values together.
constexpr int64_t kSumRegisters = 8;
/// One core gets more of the bandwidth from several places at once.
constexpr int64_t kStreams = 8;

/// The sum of each of `vectors`, which are as many as each has lanes, in its own lane.
Value sumEach(Emitter &emitter, Values vectors) {
  auto count = static_cast<int64_t>(vectors.size());
  // Each round keeps every other run of `run` lanes from both of two vectors.
  for (int64_t run = 1; run < count; run *= 2) {
    auto picks = [&](int64_t side) {
      return llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
        return (lane & ~run) + side * run + ((lane & run) != 0 ? count : 0);
      });
    };
    for (size_t pair : llvm::seq(vectors.size() / 2)) {
      Value first = vectors[2 * pair], second = vectors[2 * pair + 1];
      Value low = vector::ShuffleOp::create(emitter, first, second, picks(0));
      vectors[pair] = arith::AddFOp::create(
          emitter, low, vector::ShuffleOp::create(emitter, first, second, picks(1)));
    }
    vectors.truncate(vectors.size() / 2);
  }
  return vectors[0];
}

class RowByRow : AttentionLoops {
public:
  explicit RowByRow(const AttentionLoops &loops)
      : AttentionLoops(loops), parts(emitter.allocate(sums.element, lanes.count * lanes.count)) {}

  void emit() {
    ArrayRef rowSizes = ArrayRef(nest.sizes).drop_back();
    share({}, product(rowSizes), [&](const Indices &, Index begin, Index end) {
      emitter.loop(begin, end, heldQueries, [&](Index first) {
        heldRows = min(end - first, heldQueries);
        Index sharing = product(rowSizes.drop_front(attention.batchDims));
        firstHead = first / sharing;
        heldHeads = ceilDiv(first + heldRows, sharing) - firstHead;
        keysPerShare = ceilDiv(kUnit, heldRows);
        auto forRows = [&](function_ref<void(Index held, const Indices &row)> body) {
          emitter.loopRange(rowSizes, first, first + heldRows,
                            [&](Index number, const Indices &row) {
                              batch.assign(row.begin(), row.begin() + attention.batchDims);
                              body(number - first, row);
                            });
        };
        forRows([&](Index held, const Indices &row) { start(held, row); });
        emitter.loop(0, attention.keys, kBlockKeys, [&](Index key) {
          Index last = min(key + kBlockKeys, attention.keys);
          nextKeys = sweepAfter(attention.key, attention.features, key);
          nextValues = sweepAfter(attention.value, columns, key);
          forRows([&](Index held, const Indices &row) { addKeys(held, row, key, last); });
        });
        forRows([&](Index held, const Indices &row) { finishRow(held, row); });
      });
    });
  }

private:
  void forSums(Index held, int64_t registers,
               function_ref<void(Index column, Lanes, Pointer)> body) const {
    int64_t step = registers * lanes.count;
    sweep(columns, 0, columns, {step, step}, [&](Index column, Lanes along) {
      body(column, along, emitter.advance(sums, held * columns + column));
    });
  }

  void start(Index held, const Indices &row) const {
    stage(attention.query, row, attention.features,
          emitter.advance(queries, held * attention.features));
    forSums(held, kSumRegisters, [&](Index, Lanes along, Pointer place) {
      emitter.store(emitter.zero(along.typeOf(sums.element)), place, along);
    });
    emitter.store(emitter.slice(number(-INFINITY), 0, 1), emitter.advance(peaks, held));
    emitter.store(emitter.zero(totals.element), emitter.advance(totals, held));
  }

  /// The lanes from `last` on have minus infinity.
  Value scoresAt(const Indices &row, Index first, Index last, Value dots) const {
    Lanes along{lanes.count, emitter.firstLanes(last - first, lanes.count)};
    auto whole = [&] {
      return Values{evaluate(attention.score, joined(row, first), row.size(), lanes, dots)};
    };
    auto partial = [&] {
      Value own = evaluate(attention.score, joined(row, first), row.size(), along, dots);
      return Values{arith::SelectOp::create(emitter, along.mask, own, number(-INFINITY))};
    };
    return emitter.branch(emitter.less(last - first, lanes.count), dots.getType(), partial,
                          whole)[0];
  }

  void addKeys(Index held, const Indices &row, Index first, Index last) const {
    Value earlier = emitter.splat(emitter.load(emitter.advance(peaks, held)), lanes.count);
    Value isVisible = isAnyVisible(ceilDiv(last - first, lanes.count), earlier, [&](Index step) {
      return scoresAt(row, first + step * lanes.count, last, number(0));
    });
    emitter.branch(isVisible, [&] {
      Value highest =
          emitter.loop(first, last, lanes.count, {earlier}, [&](Index key, const Values &peak) {
            Value own = scoresAt(row, key, last, dotsAt(held, key, last));
            emitter.store(own, emitter.advance(scores, key - first), lanes);
            return Values{higher(peak[0], own)};
          })[0];
      Value peak = highestLane(highest), shift = shiftOf(peak);
      Value added = emitter.loop(
          0, last - first, lanes.count, {number(0)}, [&](Index key, const Values &total) {
            Value weights = weightOf(emitter.load(emitter.advance(scores, key), lanes), shift);
            emitter.store(weights, emitter.advance(scores, key), lanes);
            return Values{arith::AddFOp::create(emitter, total[0], weights)};
          })[0];
      Value factor = emitter.slice(weightOf(earlier, shift), 0, 1);
      emitter.store(emitter.slice(peak, 0, 1), emitter.advance(peaks, held));
      shrinkAndAdd(emitter.advance(totals, held), factor,
                   vector::ReductionOp::create(emitter, vector::CombiningKind::ADD, added,
                                               arith::FastMathFlags::reassoc));
      addValues(held, first, last, factor);
    });
  }

  /// The held heads' part of the next block of a cache, cut into a share for each dot product of
  /// the present one. After the shares of a key comes a `gap`.
  struct Sweep {
    Pointer next;
    Index share, gap;
    int64_t lines;
  };

  /// Where a cache has all heads of a key side by side, one head's part lies in pieces that the
  /// processor cannot foresee. So the rows ask for the next block, in a few unbroken streams.
  std::optional<Sweep> sweepAfter(const Body &body, int64_t size, Index key) const {
    auto placeOf = [&](Index at) {
      Indices point = joined(Indices(attention.batchDims), {at, 0});
      Vectorizer reader(emitter, target, point, point.size() - 1, {2});
      reader.run(body);
      return reader.lastRead;
    };
    auto first = placeOf(key), second = placeOf(min(key + 1, attention.keys - 1));
    if (!first || !second)
      return std::nullopt;
    int64_t sharing = 1;
    for (Index rows : ArrayRef(nest.sizes).drop_front(attention.batchDims).drop_back())
      sharing *= std::max<int64_t>(rows.constant().value_or(1), 1);
    Index stride = second->offset - first->offset, own = heldHeads * size;
    Value isApart = emitter.less(stride, own);
    stride = emitter.select(isApart, 0, stride);
    Index share = emitter.select(isApart, 0, own) / heldRows;
    return Sweep{
        emitter.advance(first->buffer, first->offset + firstHead * size + stride * kBlockKeys),
        share, stride - share * heldRows,
        llvm::divideCeilSigned(size * bytesOf(first->buffer.element), sharing * kCacheLineBytes)};
  }

  /// The requests must be spread evenly, since a burst of them is dropped.
  void fetch(const std::optional<Sweep> &sweep, Index held, Index keyInBlock) const {
    if (!sweep)
      return;
    Index number =
        (keyInBlock % kStreams * heldRows + held) * (kBlockKeys / kStreams) + keyInBlock / kStreams;
    Index key = number * keysPerShare / kUnit;
    Pointer first = emitter.advance(sweep->next, number * sweep->share + key * sweep->gap);
    for (int64_t line : llvm::seq(sweep->lines))
      emitter.prefetch(emitter.advance(first, line * kCacheLineBytes / bytesOf(first.element)),
                       Emitter::Purpose::ReadLater);
  }

  /// In all lanes.
  Value highestLane(Value values) const {
    for (int64_t distance = 1; distance < lanes.count; distance *= 2) {
      auto partners = llvm::map_to_vector(llvm::seq(lanes.count),
                                          [&](int64_t lane) { return lane ^ distance; });
      values = higher(values, vector::ShuffleOp::create(emitter, values, values, partners));
    }
    return values;
  }

  /// One key for each lane. Those from `last` on repeat the one before.
  Value dotsAt(Index held, Index first, Index last) const {
    int64_t features = attention.features, rest = features % lanes.count;
    emitter.loop(0, lanes.count, 1, [&](Index lane) {
      Indices key = joined(batch, min(first + lane, last - 1));
      fetch(nextKeys, held, first % kBlockKeys + lane);
      auto addProducts = [&](Index feature, Lanes along, Value sum) -> Value {
        Value own = evaluate(attention.key, joined(key, feature), key.size(), along);
        if (along.mask)
          own = arith::SelectOp::create(emitter, along.mask, own, number(0));
        Value query = emitter.load(emitter.advance(queries, held * features + feature), along);
        return sum ? Value(LLVM::FMulAddOp::create(emitter, own, query, sum))
                   : arith::MulFOp::create(emitter, own, query);
      };
      Value sum;
      for (int64_t feature = 0; feature < features - rest; feature += lanes.count)
        sum = addProducts(feature, lanes, sum);
      if (rest > 0)
        sum =
            addProducts(features - rest, {lanes.count, emitter.firstLanes(rest, lanes.count)}, sum);
      emitter.store(sum, emitter.advance(parts, lane * lanes.count), lanes);
    });
    return sumEach(emitter, llvm::map_to_vector(llvm::seq(lanes.count), [&](int64_t lane) {
                     return emitter.load(emitter.advance(parts, lane * lanes.count), lanes);
                   }));
  }

  void addValues(Index held, Index first, Index last, Value factor) const {
    forSums(held, kSumRegisters, [&](Index column, Lanes along, Pointer place) {
      Values zero{emitter.zero(along.typeOf(sums.element))};
      Value added = emitter.loop(first, last, 1, zero, [&](Index key, const Values &sum) {
        fetch(nextValues, held, key - first);
        Value weight =
            emitter.splat(emitter.load(emitter.advance(scores, key - first)), along.count);
        Value own =
            evaluate(attention.value, joined(batch, {key, column}), batch.size() + 1, along);
        return Values{LLVM::FMulAddOp::create(emitter, weight, own, sum[0])};
      })[0];
      shrinkAndAdd(place, emitter.splat(factor, along.count), added);
    });
  }

  void finishRow(Index held, const Indices &row) const {
    Value total = emitter.load(emitter.advance(totals, held));
    forSums(held, 1, [&](Index column, Lanes along, Pointer place) {
      finish(joined(row, column), along,
             {emitter.load(place, along), emitter.splat(total, along.count)});
    });
  }

  /// The products of one register of keys, before their lanes are added up.
  Pointer parts;
  Indices batch;
  Index heldRows, firstHead, heldHeads;
  /// In fixed point, which saves a division for each share.
  Index keysPerShare;
  static constexpr int64_t kUnit = 1 << 20;
  std::optional<Sweep> nextKeys, nextValues;
};

} // namespace

void AttentionLoops::emitRowByRow() const { RowByRow(*this).emit(); }

} // namespace eddy::codegen::cpu
