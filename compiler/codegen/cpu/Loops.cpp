// Vector loops for maps and reductions.

#include "compiler/codegen/cpu/Interior.h"
#include "compiler/codegen/cpu/Schedule.h"
#include "compiler/codegen/cpu/Vectorizer.h"
#include "compiler/codegen/loops/BlockedSum.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Independent accumulators that hide the latency of a combiner.
constexpr int64_t kAccumulators = 4;
/// A body of this many instructions has enough independent work without being unrolled.
constexpr double kLargeBody = 24;
/// Windows of up to this many terms are unrolled.
constexpr int64_t kUnrolledTerms = 25;
/// Threads take rows of windows in pieces of this length.
constexpr int64_t kWindowsPerPiece = 128;
/// Threads do not split rows that are shorter than this.
constexpr int64_t kShortRow = 512;
/// The instructions that combine the lanes of a register.
constexpr double kHorizontalCost = 8;

Indices joined(Indices outer, ArrayRef<Index> inner) {
  outer.append(inner.begin(), inner.end());
  return outer;
}

class LoopEmitter : Schedule {
public:
  explicit LoopEmitter(const Schedule &schedule) : Schedule(schedule) {}

  void emit() const {
    if (!nest.reduction)
      return emitMap();
    size_t termDim = nest.sizes.size() - 1;
    double acrossColumns =
        std::min(costPerPoint(Code::Both, nest.columnDim()), cost(Code::Both, nest.columnDim(), 1));
    double alongTerms = costPerPoint(Code::Terms, termDim) +
                        (kHorizontalCost + cost(Code::Body, nest.columnDim(), 1)) / termsPerPoint();
    if (alongTerms < acrossColumns)
      reduceAlongTerms();
    else
      reduceAcrossColumns();
  }

private:
  void emitMap() const {
    size_t dim = nest.columnDim();
    // Two registers at once hide the latency of a long formula, and halve the counting of a short
    // one.
    double instructions = cost(Code::Body, dim, 1);
    bool unroll =
        instructions < 4 * kLargeBody && (nest.sizes[dim].constant() || instructions > kLargeBody);
    forColumns(chooseSteps(Code::Body, dim, unroll ? 2 : 1),
               [&](const Indices &point, Lanes lanes) { finish(point, lanes, {}); });
  }

  /// Each lane reduces one column.
  void reduceAcrossColumns() const {
    bool small = cost(Code::Terms, nest.columnDim(), 1) < 2 * kLargeBody;
    Steps steps = chooseSteps(Code::Both, nest.columnDim(), small ? kAccumulators : 1);
    Interior interior = findInterior(nest.reduction->body, nest.columnDim());
    if (small && steps.narrow > 1 && hasRowsOfWindows(interior))
      return slideWindows(interior, steps);
    bool unroll =
        small && interior.conditions.empty() && hasFewTerms(kUnrolledTerms / kAccumulators);
    forColumns(steps, [&](const Indices &point, Lanes lanes) {
      reducePoints(nest.reduction->body, {point}, lanes, unroll);
    });
  }

  void reducePoints(const Body &terms, ArrayRef<Indices> points, Lanes lanes, bool unroll) const {
    auto accumulate = [&](const Indices &reduced, Values totals) {
      for (auto [point, total] : llvm::zip(points, totals))
        total = combine(total, termsAt(terms, joined(point, reduced), nest.columnDim(), lanes));
      return totals;
    };
    Values totals(points.size(), identity(lanes.count));
    totals = unroll ? emitter.loopNest(nest.reducedSizes(), totals, true, accumulate)
                    : termLoops().overBox(nest.reducedSizes(), 1, totals, accumulate);
    for (auto [point, total] : llvm::zip(points, totals)) {
      if (points.size() > 1)
        fetchOutputAhead(point);
      finish(point, lanes, total);
    }
  }

  bool hasFewTerms(int64_t most) const {
    std::optional<int64_t> terms = product(nest.reducedSizes()).constant();
    return terms > 1 && terms <= most;
  }

  /// Whether this looks like pooling or a depthwise convolution.
  bool hasRowsOfWindows(const Interior &interior) const {
    return hasFewTerms(kUnrolledTerms) && nest.columnDim() > 0 &&
           nest.sizes[nest.columnDim() - 1].constant().value_or(kAccumulators) >= kAccumulators &&
           (!interior.conditions.empty() || nest.reducedSizes().size() > 1);
  }

  /// Neighbouring windows are reduced together where none needs its bounds checks. Unrolled, they
  /// load their weights, and the inputs on which they overlap, only once.
  void slideWindows(const Interior &interior, Steps steps) const {
    size_t dim = nest.columnDim() - 1;
    Index length = nest.sizes[dim];
    share(ArrayRef(nest.sizes).take_front(dim), ceilDiv(length, kWindowsPerPiece),
          [&](const Indices &outer, Index begin, Index end) {
            emitter.loop(begin, end, 1, [&](Index piece) {
              Index last = min((piece + 1) * kWindowsPerPiece, length);
              emitter.walk(piece * kWindowsPerPiece, last, [&](Index first) {
                return first + reduceWindows(interior, joined(outer, {first, 0}), last, steps);
              });
            });
          });
  }

  /// Returns how many windows from `first` on it has reduced.
  Index reduceWindows(const Interior &interior, const Indices &first, Index last,
                      Steps steps) const {
    size_t dim = nest.columnDim() - 1;
    SmallVector<Indices> points(kAccumulators, first);
    for (auto [number, point] : llvm::enumerate(points))
      point[dim] = point[dim] + number;
    Value together = emitter.less(points.back()[dim], last);
    for (const Indices &point : points)
      together = arith::AndIOp::create(emitter, together, isInside(interior, point));
    auto sweepColumns = [&](const Body &terms, size_t count, Steps by) {
      Index columns = nest.sizes[nest.columnDim()];
      sweep(columns, 0, columns, by, [&](Index column, Lanes lanes) {
        for (Indices &point : points)
          point.back() = column;
        reducePoints(terms, ArrayRef(points).take_front(count), lanes, count > 1);
      });
    };
    // Two registers take a whole cache line of each pixel, and hide more of the combiner's latency.
    int64_t registers = hasFewTerms(kUnrolledTerms / 2) ? 2 : 1;
    Steps narrower = {registers * steps.narrow, steps.narrow, steps.maskTail};
    emitter.branch(
        together, [&] { sweepColumns(interior.body, kAccumulators, narrower); },
        [&] { sweepColumns(nest.reduction->body, 1, steps); });
    return emitter.select(together, kAccumulators, 1);
  }

  Value isInside(const Interior &interior, const Indices &point) const {
    auto check = [&](const Indices &reduced, Values all) {
      Vectorizer vectorizer(emitter, target, joined(point, reduced), nest.columnDim(), {});
      vectorizer.run(interior.checks);
      // A select, because an inner condition may be poison where an outer one fails.
      for (Value condition : interior.conditions)
        all[0] = arith::SelectOp::create(emitter, all[0], vectorizer.vectorOf(condition), all[0]);
      return all;
    };
    Value yes = arith::ConstantIntOp::create(emitter, 1, 1);
    return emitter.loopNest(nest.reducedSizes(), {yes}, true, check).front();
  }

  /// The lanes share the terms of one column. Columns that read the same input go together.
  void reduceAlongTerms() const {
    size_t dim = nest.sizes.size() - 1;
    bool small = cost(Code::Terms, dim, 1) < kLargeBody;
    bool together = small && columnsShareInput() &&
                    std::isfinite(cost(Code::Body, nest.columnDim(), kAccumulators));
    int64_t columns = together ? kAccumulators : 1;
    Steps steps = chooseSteps(Code::Terms, dim, small && !together ? kAccumulators : 2);
    forColumns({columns, columns}, [&](const Indices &point, Lanes lanes) {
      Values totals = reduceColumns(point, lanes.count, steps);
      Value total = totals.front();
      if (lanes.count > 1)
        total = vector::FromElementsOp::create(emitter, lanes.typeOf(total.getType()), totals);
      finish(point, lanes, total);
    });
  }

  bool columnsShareInput() const {
    return llvm::any_of(nest.reduction->body.inputs, [&](const Access &input) {
      return input.buffer.address && input.strides[nest.columnDim()].is(0) &&
             !input.strides.back().is(0);
    });
  }

  /// The scalar results of `columns` columns from `point` on.
  Values reduceColumns(const Indices &point, int64_t columns, Steps steps) const {
    Index length = nest.sizes.back();
    auto width = static_cast<int64_t>(llvm::PowerOf2Ceil(steps.narrow));
    int64_t registers = llvm::divideCeil(
        std::clamp<int64_t>(length.constant().value_or(steps.wide), 1, steps.wide), width);
    auto sweepTerms = [&](const Indices &outer, const Values &initial) {
      auto addTerms = [&](Index first, Lanes lanes, Values totals) {
        for (int64_t column : llvm::seq(columns)) {
          Indices at = joined(joined(point, outer), first);
          at[nest.columnDim()] = point.back() + column;
          accumulate(MutableArrayRef(totals).slice(column * registers, registers), width,
                     termsAt(nest.reduction->body, at, at.size() - 1, lanes), lanes);
        }
        return totals;
      };
      return termLoops().overRanges(length, steps.wide, 1, initial,
                                    [&](Index begin, Index end, const Values &sums) {
                                      return sweep(length, begin, end, steps, sums, addTerms);
                                    });
    };
    Values totals =
        termLoops().overBox(nest.reducedSizes().drop_back(), ceilDiv(length, steps.wide),
                            Values(columns * registers, identity(width)), sweepTerms);
    return llvm::map_to_vector(llvm::seq(columns), [&](int64_t column) {
      return combineLanes(ArrayRef(totals).slice(column * registers, registers), width);
    });
  }

  /// Combines the active lanes of `terms` into `totals`, which have `width` lanes each.
  void accumulate(MutableArrayRef<Value> totals, int64_t width, Value terms, Lanes lanes) const {
    if (lanes.mask)
      terms = arith::SelectOp::create(emitter, lanes.mask, terms, identity(lanes.count));
    for (int64_t first = 0; first < lanes.count; first += width) {
      int64_t count = std::min(width, lanes.count - first);
      Value &total = totals[first / width];
      total = combine(total, pad(emitter.slice(terms, first, count), count, width));
    }
  }

  /// Extends `count` lanes to `width` with the identity.
  Value pad(Value terms, int64_t count, int64_t width) const {
    if (count == width)
      return terms;
    if (count == 1)
      return vector::InsertOp::create(emitter, terms, identity(width), 0);
    SmallVector<int64_t> order = llvm::to_vector(llvm::seq(count));
    order.resize(width, count);
    return vector::ShuffleOp::create(emitter, terms, identity(count), order);
  }

  Value combineLanes(ArrayRef<Value> totals, int64_t width) const {
    Value total = totals.front();
    for (Value other : totals.drop_front())
      total = combine(total, other);
    for (int64_t half = width / 2; half > 0; half /= 2) {
      Value low = emitter.slice(total, 0, half);
      total = combine(low, emitter.slice(total, half, half));
    }
    return total;
  }

  TermLoops termLoops() const { return {emitter, *nest.reduction}; }

  Value identity(int64_t count) const { return emitter.splat(nest.reduction->identity, count); }

  Value combine(Value total, Value term) const {
    Operation *combiner = nest.reduction->combiner;
    return emitter
        .OpBuilder::create(combiner->getLoc(), combiner->getName().getIdentifier(), {total, term},
                           total.getType(), combiner->getAttrs())
        ->getResult(0);
  }

  Value termsAt(const Body &terms, const Indices &point, size_t dim, Lanes lanes) const {
    Vectorizer vectorizer(emitter, target, point, dim, lanes);
    vectorizer.run(terms);
    return vectorizer.vectorOf(nest.reduction->term);
  }

  /// Visits this call's share of the ordered and parallel loops, with lanes along the columns.
  void forColumns(Steps steps, function_ref<void(const Indices &, Lanes)> body) const {
    ArrayRef<Index> outer = ArrayRef(nest.sizes).take_front(nest.columnDim());
    Index columns = nest.sizes[nest.columnDim()];
    auto sweepRow = [&](Indices point, Index begin, Index end) {
      point.push_back(0);
      sweep(columns, begin, end, steps, [&](Index first, Lanes lanes) {
        point.back() = first;
        body(point, lanes);
      });
    };
    if (parts.is(1))
      return emitter.loopNest(outer, [&](const Indices &point) { sweepRow(point, 0, columns); });
    bool manyRows = product(outer).constant() > 2 * kAccumulators;
    if (!manyRows || columns.constant().value_or(kShortRow) >= kShortRow)
      return share(outer, ceilDiv(columns, steps.wide),
                   [&](const Indices &point, Index begin, Index end) {
                     sweepRow(point, begin * steps.wide, min(end * steps.wide, columns));
                   });
    share(outer.drop_back(), outer.back(), [&](Indices point, Index begin, Index end) {
      point.push_back(0);
      emitter.loop(begin, end, 1, [&](Index row) {
        point.back() = row;
        sweepRow(point, 0, columns);
      });
    });
  }
};

} // namespace

void emitLoops(const Schedule &schedule) { LoopEmitter(schedule).emit(); }

} // namespace eddy::codegen::cpu
