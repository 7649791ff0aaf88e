// Operators that give positions.

#include "compiler/frontend/onnx/operators/Search.h"

#include "compiler/frontend/onnx/emit/RunningTotals.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Tensor expandArgExtreme(const Node &node, Combine extreme) {
  Tensor x = node.input(0);
  // onnxruntime does not look at the axis of a scalar.
  if (x.rank() == 0)
    return Tensor::fromScalar(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  require(x.size(axis) > 0 || product(erased(x.shape(), axis)) == 0,
          "axis {} of the shape {} is empty", {axis, x.shape()});
  Tensor positions = locateExtreme(x, axis, extreme, node.flag("select_last_index"));
  return node.flag("keepdims") ? unsqueeze(positions, axis) : positions;
}

Tensor expandHardmax(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  // Before opset 13, all axes from the given one on count as one.
  Tensor rows =
      node.opset() >= 13
          ? x
          : reshape(x, joined(x.shape().take_front(axis), product(x.shape().drop_front(axis))));
  Tensor first = locateExtreme(rows, axis, Combine::Max);
  return reshape(
      map(rows.shape(), x.type(), [&](Scalars i) { return i[axis] == first(erased(i, axis)); }),
      x.shape());
}

/// As in the names of the runtime's routines: f32, i64, u8.
std::string routineSuffix(ElementType type) {
  return fmt::format("{}{}",
                     isFloat(type)           ? 'f'
                     : isSignedInteger(type) ? 'i'
                                             : 'u',
                     bitWidth(type));
}

Data expandTopK(Node &node) {
  Tensor x = node.input(0);
  Scalar k = node.hasInput(1) ? node.scalar(1) : node.integer("k");
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  require(k >= 0 && k <= x.size(axis), "cannot take {} of {} elements", {k, x.size(axis)});
  auto results = topK(x, axis, k, node.integer("largest", 1) != 0);
  return {cast(results[0], x.type()), results[1]};
}

/// The slices of `x` at the `positions` along `axis`.
Tensor pick(const Tensor &x, const Tensor &positions, int64_t axis = 0) {
  return map(replaced(x.shape(), axis, positions.size(0)), x.type(),
             [&](Scalars i) { return x.stored(replaced(i, axis, positions(i[axis]))); });
}

/// The input and the axis of an operator that works on all elements unless it is given an axis.
std::pair<Tensor, int64_t> inputAlongAxis(const Node &node) {
  Tensor x = node.input(0);
  if (!node.has("axis"))
    return {reshape(x, x.count()), 0};
  return {x, checkedAxis(node.integer("axis"), x.rank())};
}

Tensor expandCompress(Node &node) {
  auto [x, axis] = inputAlongAxis(node);
  Tensor condition = node.input(1);
  requireRank(condition, 1, "the condition");
  condition = slice(condition, 0, 0, min(condition.size(0), x.size(axis)));
  return pick(x, take(locateNonZero(condition), 0, 0), axis);
}

/// The stable order that sorts a list.
Tensor ascendingOrder(const Tensor &list) { return topK(list, 0, list.size(0), false)[1]; }

/// The same for the rows of a matrix, which are sorted by each column from the last to the first.
Tensor lexicographicOrder(const Tensor &rows) {
  Loop loop{rows.size(1), {map(rows.size(0), ElementType::Int64, [](Scalars i) { return i[0]; })}};
  Data sorted = loop.runInfallible([&](const Scalar &counter, const Data &carried) {
    const Tensor &order = carried[0].versions[0];
    return Trip{
        {pick(order, ascendingOrder(pick(take(rows, 1, rows.size(1) - 1 - counter), order)))}};
  });
  return sorted[0].versions[0];
}

/// All NaNs count as one value.
Data expandUnique(Node &node) {
  auto [x, axis] = inputAlongAxis(node);
  Scalar count = x.size(axis);
  Tensor rows = reshape(moveAxis(x, axis, 0), {count, product(erased(x.shape(), axis))});
  if (rows.type() == ElementType::String)
    rows = routine("string_rank", {rows.value(), rows.count().value()}, rows.shape(),
                   ElementType::Int64)[0];
  Tensor order = lexicographicOrder(rows);
  Tensor differs =
      reduce(Combine::Max, count, rows.size(1), ElementType::Bool, [&](Scalars i, Scalars k) {
        Scalar own = rows({order(i), k[0]});
        Scalar previous = rows({order(max(i[0] - 1, 0)), k[0]});
        return own != previous && !(isNaN(own) && isNaN(previous));
      });
  // Equal rows are now runs, each of which starts with the first occurrence.
  Tensor starts = take(locateNonZero(map(count, ElementType::Bool,
                                         [&](Scalars i) { return i[0] == 0 || differs(i); })),
                       0, 0);
  Scalar runs = starts.size(0);
  Tensor firsts = pick(order, starts);
  Tensor counts = map(runs, ElementType::Int64, [&](Scalars i) {
    return select(i[0] + 1 < runs, starts(min(i[0] + 1, runs - 1)), count) - starts(i);
  });
  Tensor numbers = runningSums(map(count, ElementType::Int64, [&](Scalars i) {
    return (i[0] > 0 && differs(i)).to(ElementType::Int64);
  }));
  Tensor inverse =
      scatter(uninitialised(count, ElementType::Int64), count, 1,
              [&](Scalars i, const Destination &to) { to.store(order(i), numbers(i)); });
  if (!node.flag("sorted")) {
    Tensor byOccurrence = ascendingOrder(firsts);
    firsts = pick(firsts, byOccurrence);
    counts = pick(counts, byOccurrence);
    inverse = pick(ascendingOrder(byOccurrence), inverse);
  }
  return {pick(x, firsts, axis), firsts, inverse, counts};
}

} // namespace

Tensor locateNonZero(const Tensor &x) {
  auto isSet = [&](Scalars index) { return x(index).to(ElementType::Bool); };
  Scalar count = reduceAll(Combine::Add, x.shape(), ElementType::Int64, isSet);
  assumeWithin(count, 0, kMaxSize);
  if (ParallelScans::areWanted()) {
    Tensor flags = map(x.shape(), ElementType::Int64, isSet);
    Tensor counts = reshape(runningSums(reshape(flags, x.count())), x.shape());
    return scatter(uninitialised({x.rank(), count}, ElementType::Int64), x.shape(), x.rank(),
                   [&](Scalars index, const Destination &to) {
                     onlyIf(isSet(index), [&] {
                       for (auto [row, at] : llvm::enumerate(index))
                         to.store({row, counts(index) - 1}, at);
                     });
                   });
  }
  // One more element, after the rows, counts the columns that have been written.
  Scalar size = count * x.rank();
  Tensor flat =
      scatter(filledWith(size + 1, 0), x.shape(), 0, [&](Scalars index, const Destination &to) {
        onlyIf(isSet(index), [&] {
          Scalar column = to.load(size);
          for (auto [row, at] : llvm::enumerate(index))
            to.store(count * row + column, at);
          to.store(size, column + 1);
        });
      });
  return reshape(slice(flat, 0, 0, size), {x.rank(), count});
}

llvm::SmallVector<Tensor, 2> topK(const Tensor &x, int64_t axis, const Scalar &k,
                                  bool wantsLargest) {
  Tensor wide = cast(x, x.type() == ElementType::Bool ? ElementType::UInt8 : computeType(x.type()));
  llvm::SmallVector<mlir::Value> arguments{wide.value()};
  arguments.append(valuesOf({product(x.shape().take_front(axis)), x.size(axis),
                             product(x.shape().drop_front(axis + 1)), k, wantsLargest ? 1 : 0}));
  return routine("top_k_" + routineSuffix(wide.type()), arguments, replaced(x.shape(), axis, k),
                 {wide.type(), ElementType::Int64});
}

void addSearchOperators(Registry &registry) {
  registry.add("ArgMax", [](Node &node) { return expandArgExtreme(node, Combine::Max); });
  registry.add("ArgMin", [](Node &node) { return expandArgExtreme(node, Combine::Min); });
  registry.add("Compress", expandCompress);
  registry.add("Hardmax", expandHardmax);
  registry.add("NonZero", [](Node &node) { return locateNonZero(node.input(0)); });
  registry.add("TopK", expandTopK);
  registry.add("Unique", expandUnique);
}

} // namespace eddy::importer
