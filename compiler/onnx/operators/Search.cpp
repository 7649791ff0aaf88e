// Operators that give positions.

#include "compiler/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

/// A NaN counts as the extreme, as it does in NumPy.
Tensor locateExtreme(const Node &node, Combine extreme) {
  Tensor x = node.input(0);
  int64_t axis = checkedAxis(node.integer("axis"), x.rank());
  require(x.size(axis) > 0 || product(erased(x.shape(), axis)) == 0,
          "axis {} of the shape {} is empty", {axis, x.shape()});
  Tensor best = reduceAxes(extreme, x.shape(), axis, computeType(x.type()), x);
  bool wantsLast = node.flag("select_last_index");
  Tensor positions = reduceAxes(wantsLast ? Combine::Max : Combine::Min, x.shape(), axis,
                                ElementType::Int64, [&](Scalars i) {
                                  Scalar matches = x(i) == best(erased(i, axis)) || isNaN(x(i));
                                  return select(matches, i[axis], wantsLast ? -1 : INT64_MAX);
                                });
  return node.flag("keepdims") ? unsqueeze(positions, axis) : positions;
}

Tensor expandNonZero(Node &node) {
  Tensor x = node.input(0);
  auto isSet = [&](Scalars index) { return x(index).to(ElementType::Bool); };
  Scalar count =
      reduce(Combine::Add, {}, x.shape(), ElementType::Int64, [&](Scalars, Scalars index) {
        return isSet(index);
      }).item();
  assumeWithin(count, 0, kMaxSize);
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
  Tensor wide = cast(x, computeType(x.type()));
  llvm::SmallVector<mlir::Value> arguments{wide.value()};
  arguments.append(valuesOf({product(x.shape().take_front(axis)), x.size(axis),
                             product(x.shape().drop_front(axis + 1)), k,
                             node.integer("largest", 1) != 0 ? 1 : 0}));
  auto results = routine("top_k_" + routineSuffix(wide.type()), arguments,
                         replaced(x.shape(), axis, k), {wide.type(), ElementType::Int64});
  return {cast(results[0], x.type()), results[1]};
}

} // namespace

void addSearchOperators(Registry &registry) {
  registry.add("ArgMax", [](Node &node) { return locateExtreme(node, Combine::Max); });
  registry.add("ArgMin", [](Node &node) { return locateExtreme(node, Combine::Min); });
  registry.add("NonZero", expandNonZero);
  registry.add("TopK", expandTopK);
}

} // namespace eddy::importer
