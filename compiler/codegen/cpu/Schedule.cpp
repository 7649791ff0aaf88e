#include "compiler/codegen/cpu/Schedule.h"

#include "compiler/codegen/cpu/Vectorizer.h"

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Stands in for a size that is known only at run time when costs are compared.
constexpr int64_t kTypicalSize = 64;
/// The instructions that count and branch in each trip of a loop.
constexpr double kLoopCost = 2;
constexpr int64_t kOutputAheadBytes = 3 << 10;
/// Threads do not split rows that are shorter than this, unless there are few of them.
constexpr int64_t kShortRow = 512, kFewRows = 8;

} // namespace

void Schedule::share(ArrayRef<Index> outer, Index count,
                     function_ref<void(const Indices &, Index, Index)> body) const {
  if (parts.is(1))
    return emitter.loopNest(outer, [&](const Indices &point) { body(point, 0, count); });
  Index items = product(outer) * count;
  Index begin = items * part / parts, end = items * (part + 1) / parts;
  emitter.branch(emitter.less(begin, end), [&] {
    if (product(outer).is(1))
      return body(Indices(outer.size()), begin, end);
    emitter.loopRange(outer, begin / count, ceilDiv(end, count),
                      [&](Index number, const Indices &point) {
                        Index first = number * count;
                        body(point, max(begin - first, 0), min(end - first, count));
                      });
  });
}

void Schedule::forColumns(Steps steps, function_ref<void(const Indices &, Lanes)> body) const {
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
  bool manyRows = product(outer).constant() > kFewRows;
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

Values Schedule::sweep(Index size, Index begin, Index end, Steps steps, const Values &initial,
                       function_ref<Values(Index, Lanes, const Values &)> body) const {
  Values carried = initial;
  auto wholeVectors = [&](int64_t count) {
    Index last = end - end % count;
    carried = emitter.loop(begin, last, count, carried, [&](Index first, const Values &values) {
      return body(first, {count}, values);
    });
    begin = last;
  };
  std::optional<int64_t> length = size.constant();
  if (length.value_or(steps.wide) >= steps.wide)
    wholeVectors(steps.wide);
  if (length) {
    int64_t rest = *length % steps.wide;
    if (rest == 0)
      return carried;
    return emitter.branch(
        emitter.equal(end, size), ValueRange(carried).getTypes(),
        [&] { return body(*length - rest, {rest}, carried); }, [&] { return carried; });
  }
  if (steps.narrow < steps.wide)
    wholeVectors(steps.narrow);
  if (steps.maskTail) {
    auto tail = [&] {
      return body(begin, {steps.narrow, emitter.firstLanes(end - begin, steps.narrow)}, carried);
    };
    return emitter.branch(emitter.less(begin, end), ValueRange(carried).getTypes(), tail,
                          [&] { return carried; });
  }
  if (steps.narrow > 1)
    wholeVectors(1);
  return carried;
}

void Schedule::sweep(Index size, Index begin, Index end, Steps steps,
                     function_ref<void(Index, Lanes)> body) const {
  sweep(size, begin, end, steps, {}, [&](Index first, Lanes lanes, const Values &) {
    body(first, lanes);
    return Values();
  });
}

double Schedule::cost(Code which, size_t dim, int64_t count, bool masked) const {
  auto costOf = [&](const Body &body) {
    return kLoopCost + costOfWidening(body, nest.sizes.size(), dim, count, masked, emitter, target);
  };
  if (!nest.reduction || which == Code::Body)
    return costOf(nest.body);
  double terms = costOf(nest.reduction->terms);
  if (which == Code::Terms)
    return terms;
  return terms + costOf(nest.body) / termsPerPoint();
}

int64_t Schedule::lanesAlong(size_t dim) const {
  // Wider elements take two registers, which costs less than half-empty ones for the others.
  int64_t widest = nest.body.outputs.empty() ? 4 : 1;
  for (const Access &access : llvm::concat<const Access>(nest.body.inputs, nest.body.outputs))
    widest = std::max(widest, bytesOf(access.value.getType()));
  int64_t lanes = target.lanes(nest.reduction ? 32 : 8 * std::min<int64_t>(widest, 4));
  return std::clamp<int64_t>(nest.sizes[dim].constant().value_or(lanes), 1, lanes);
}

double Schedule::costPerPoint(Code which, size_t dim) const {
  int64_t count = lanesAlong(dim);
  return cost(which, dim, count) / static_cast<double>(count);
}

Steps Schedule::chooseSteps(Code which, size_t dim, int64_t registers) const {
  double scalar = cost(which, dim, 1);
  if (costPerPoint(which, dim) >= scalar)
    return {};
  int64_t count = lanesAlong(dim);
  bool maskTail = !nest.sizes[dim].constant() &&
                  cost(which, dim, count, true) < scalar * static_cast<double>(count) / 2;
  return {count * registers, count, maskTail};
}

double Schedule::termsPerPoint() const {
  double terms = 1;
  for (Index size : nest.reducedSizes())
    terms *= static_cast<double>(size.constant().value_or(kTypicalSize));
  return std::max(terms, 1.0);
}

void Schedule::fetchOutputAhead(const Indices &point) const {
  const Access &output = nest.body.outputs.front();
  int64_t size = bytesOf(output.buffer.element);
  Index results = product(ArrayRef(nest.sizes).take_front(nest.firstReduced));
  if (results.constant().value_or(target.l2Bytes) >= target.l2Bytes / 2 / size)
    emitter.prefetch(
        emitter.advance(output.buffer, output.positionAt(point) + kOutputAheadBytes / size),
        Emitter::Purpose::Write);
}

void Schedule::finish(const Indices &point, Lanes lanes, ValueRange results) const {
  Vectorizer vectorizer(emitter, target, point, nest.columnDim(), lanes);
  vectorizer.run(nest.body, results);
}

} // namespace eddy::codegen::cpu
