// Vector loops for maps, reductions and windows.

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
/// Threads take rows of windows in pieces of this length.
constexpr int64_t kWindowsPerPiece = 128;
constexpr int64_t kShortSearch = 128;
/// The instructions that combine the lanes of a register.
constexpr double kHorizontalCost = 8;

/// Several states of the accumulators, as the one list that a loop carries.
class States {
public:
  States(Values all, size_t size) : all(std::move(all)), size(size) {}
  States(size_t count, const Values &each) : size(each.size()) {
    for ([[maybe_unused]] size_t copy : llvm::seq(count))
      all.append(each);
  }

  ArrayRef<Value> operator[](size_t number) const {
    return ArrayRef(all).slice(number * size, size);
  }
  void set(size_t number, const Values &state) { llvm::copy(state, &all[number * size]); }

  Values all;

private:
  size_t size;
};

class ReductionEmitter : Schedule {
public:
  explicit ReductionEmitter(const Schedule &schedule)
      : Schedule(schedule), terms(nest.reduction->terms), accumulators(nest, emitter),
        termLoops(emitter, accumulators) {}

  void emit() const {
    if (product(nest.reducedSizes()).is(0))
      return forColumns({}, [&](const Indices &point, Lanes lanes) {
        finish(point, lanes, accumulators.results(accumulators.identity()));
      });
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
  /// Each lane reduces one column.
  void reduceAcrossColumns() const {
    bool small = cost(Code::Terms, nest.columnDim(), 1) < 2 * kLargeBody;
    Steps steps = chooseSteps(Code::Both, nest.columnDim(), small ? kAccumulators : 1);
    if (small && steps.narrow > 1 && nest.window)
      return slideWindows(steps);
    bool unroll = small && hasFewTerms(kernel::kMostWindowTerms / kAccumulators) &&
                  llvm::none_of(terms.ops, llvm::IsaPred<scf::IfOp>);
    forColumns(steps, [&](const Indices &point, Lanes lanes) {
      reducePoints(terms, {point}, lanes, unroll);
    });
  }

  void reducePoints(const Body &body, ArrayRef<Indices> points, Lanes lanes, bool unroll) const {
    auto accumulate = [&](const Indices &reduced, const Values &carried) {
      States totals(carried, accumulators.size());
      for (auto [number, point] : llvm::enumerate(points)) {
        Values term = stateAt(body, joined(point, reduced), nest.columnDim(), lanes);
        totals.set(number, accumulators.append(totals[number], term));
      }
      return totals.all;
    };
    States totals(points.size(), accumulators.identity(lanes.count));
    totals.all = unroll ? emitter.loopNest(nest.reducedSizes(), totals.all, true, accumulate)
                        : termLoops.overBox(nest.reducedSizes(), 1, totals.all, accumulate);
    for (auto [number, point] : llvm::enumerate(points)) {
      if (points.size() > 1)
        fetchOutputAhead(point);
      finish(point, lanes, accumulators.results(totals[number]));
    }
  }

  bool hasFewTerms(int64_t most) const {
    std::optional<int64_t> count = product(nest.reducedSizes()).constant();
    return count > 1 && count <= most;
  }

  /// Neighbouring windows are reduced together where none needs its bounds checks. Unrolled, they
  /// load their weights, and the inputs on which they overlap, only once.
  void slideWindows(Steps steps) const {
    size_t dim = nest.columnDim() - 1;
    Index length = nest.sizes[dim];
    share(ArrayRef(nest.sizes).take_front(dim), ceilDiv(length, kWindowsPerPiece),
          [&](const Indices &outer, Index begin, Index end) {
            emitter.loop(begin, end, 1, [&](Index piece) {
              Index last = min((piece + 1) * kWindowsPerPiece, length);
              emitter.walk(piece * kWindowsPerPiece, last, [&](Index first) {
                return first + reduceWindows(joined(outer, {first, 0}), last, steps);
              });
            });
          });
  }

  /// Returns how many windows from `first` on it has reduced.
  Index reduceWindows(const Indices &first, Index last, Steps steps) const {
    size_t dim = nest.columnDim() - 1;
    SmallVector<Indices> points(kAccumulators, first);
    for (auto [number, point] : llvm::enumerate(points))
      point[dim] = point[dim] + number;
    bool hasChecks = !nest.window->guard.yielded.empty();
    Value together = emitter.less(points.back()[dim], last);
    if (hasChecks)
      for (const Indices &point : points)
        together = andInside(together, point);
    auto sweepColumns = [&](const Body &body, size_t count, Steps by) {
      Index columns = nest.sizes[nest.columnDim()];
      sweep(columns, 0, columns, by, [&](Index column, Lanes lanes) {
        for (Indices &point : points)
          point.back() = column;
        reducePoints(body, ArrayRef(points).take_front(count), lanes, count > 1);
      });
    };
    // Two registers take a whole cache line of each pixel, and hide more of the combiner's latency.
    int64_t registers = hasFewTerms(kernel::kMostWindowTerms / 2) ? 2 : 1;
    Steps narrower = {registers * steps.narrow, steps.narrow, steps.maskTail};
    emitter.branch(
        together,
        [&] { sweepColumns(hasChecks ? nest.window->interior : terms, kAccumulators, narrower); },
        [&] { sweepColumns(terms, 1, steps); });
    return emitter.select(together, kAccumulators, 1);
  }

  /// Whether `condition` holds, and the guard does for all terms of the window at `point`.
  Value andInside(Value condition, const Indices &point) const {
    auto check = [&](const Indices &reduced, const Values &all) -> Values {
      Vectorizer vectorizer(emitter, target, joined(point, reduced), nest.columnDim(), {});
      return {arith::AndIOp::create(emitter, all[0], vectorizer.run(nest.window->guard).front())};
    };
    return emitter.loopNest(nest.reducedSizes(), {condition}, true, check).front();
  }

  /// The lanes share the terms of one column. Columns that read the same input go together.
  void reduceAlongTerms() const {
    size_t dim = nest.sizes.size() - 1;
    bool small = cost(Code::Terms, dim, 1) < kLargeBody;
    bool together = small && columnsShareInput() &&
                    std::isfinite(cost(Code::Body, nest.columnDim(), kAccumulators));
    int64_t columns = together ? kAccumulators : 1;
    // In a short row, collapsing more registers of indices costs more than waiting for one.
    bool isShortSearch =
        llvm::any_of(nest.reduction->combiners, nn::locates) && hasFewTerms(kShortSearch);
    int64_t registers = isShortSearch ? 1 : small && !together ? kAccumulators : 2;
    Steps steps = chooseSteps(Code::Terms, dim, registers);
    forColumns({columns, columns}, [&](const Indices &point, Lanes lanes) {
      SmallVector<Values> states = reduceColumns(point, lanes.count, steps);
      Values state = states.front();
      for (auto [slot, value] : llvm::enumerate(state))
        if (lanes.count > 1)
          value = vector::FromElementsOp::create(
              emitter, lanes.typeOf(value.getType()),
              llvm::map_to_vector(states, [&](const Values &column) { return column[slot]; }));
      finish(point, lanes, accumulators.results(state));
    });
  }

  bool columnsShareInput() const {
    return llvm::any_of(terms.inputs, [&](const Access &input) {
      return input.buffer.address && input.strides[nest.columnDim()].is(0) &&
             !input.strides.back().is(0);
    });
  }

  /// The scalar states of `columns` columns from `point` on.
  SmallVector<Values> reduceColumns(const Indices &point, int64_t columns, Steps steps) const {
    Index length = nest.sizes.back();
    auto width = static_cast<int64_t>(llvm::PowerOf2Ceil(steps.narrow));
    int64_t registers = llvm::divideCeil(
        std::clamp<int64_t>(length.constant().value_or(steps.wide), 1, steps.wide), width);
    auto sweepTerms = [&](const Indices &outer, const Values &initial) {
      auto addTerms = [&](Index first, Lanes lanes, const Values &carried) {
        States totals(carried, accumulators.size());
        for (int64_t column : llvm::seq(columns)) {
          Indices at = joined(joined(point, outer), first);
          at[nest.columnDim()] = point.back() + column;
          accumulate(totals, column * registers, width, stateAt(terms, at, at.size() - 1, lanes),
                     lanes);
        }
        return totals.all;
      };
      return termLoops.overRanges(length, steps.wide, 1, initial,
                                  [&](Index begin, Index end, const Values &sums) {
                                    return sweep(length, begin, end, steps, sums, addTerms);
                                  });
    };
    States totals(columns * registers, accumulators.identity(width));
    totals.all = termLoops.overBox(nest.reducedSizes().drop_back(), ceilDiv(length, steps.wide),
                                   totals.all, sweepTerms);
    return llvm::map_to_vector(llvm::seq(columns), [&](int64_t column) {
      size_t each = registers * accumulators.size();
      return accumulators.collapse(ArrayRef(totals.all).slice(column * each, each));
    });
  }

  /// Takes the active lanes of `state` into the `totals` from `next` on, of `width` lanes each.
  void accumulate(States &totals, size_t next, int64_t width, Values state, Lanes lanes) const {
    if (lanes.mask)
      for (auto [value, identity] : llvm::zip_equal(state, accumulators.identity(lanes.count)))
        value = arith::SelectOp::create(emitter, lanes.mask, value, identity);
    for (int64_t first = 0; first < lanes.count; first += width, ++next) {
      int64_t count = std::min(width, lanes.count - first);
      totals.set(next,
                 accumulators.append(totals[next], pad(slice(state, first, count), count, width)));
    }
  }

  Values slice(const Values &state, int64_t first, int64_t count) const {
    return llvm::map_to_vector(state,
                               [&](Value value) { return emitter.slice(value, first, count); });
  }

  /// Extends `count` lanes to `width` with the identity.
  Values pad(Values state, int64_t count, int64_t width) const {
    if (count == width)
      return state;
    SmallVector<int64_t> order = llvm::to_vector(llvm::seq(count));
    order.resize(width, count);
    for (auto [value, identity] :
         llvm::zip_equal(state, accumulators.identity(count == 1 ? width : count)))
      value = count == 1 ? Value(vector::InsertOp::create(emitter, value, identity, 0))
                         : vector::ShuffleOp::create(emitter, value, identity, order);
    return state;
  }

  /// The state of one term in each lane, with the lanes along `dim`.
  Values stateAt(const Body &body, const Indices &point, size_t dim, Lanes lanes) const {
    return accumulators.ofTerms(Vectorizer(emitter, target, point, dim, lanes).run(body),
                                point.back(), dim + 1 == point.size() ? 1 : 0);
  }

  const Body &terms;
  Accumulators accumulators;
  TermLoops termLoops;
};

void emitMap(const Schedule &schedule) {
  size_t dim = schedule.nest.columnDim();
  // Two registers at once hide the latency of a long formula, and halve the counting of a short
  // one.
  double instructions = schedule.cost(Code::Body, dim, 1);
  bool unroll = instructions < 4 * kLargeBody &&
                (schedule.nest.sizes[dim].constant() || instructions > kLargeBody);
  schedule.forColumns(
      schedule.chooseSteps(Code::Body, dim, unroll ? 2 : 1),
      [&](const Indices &point, Lanes lanes) { schedule.finish(point, lanes, {}); });
}

} // namespace

void emitLoops(const Schedule &schedule) {
  if (schedule.nest.reduction)
    ReductionEmitter(schedule).emit();
  else
    emitMap(schedule);
}

} // namespace eddy::codegen::cpu
