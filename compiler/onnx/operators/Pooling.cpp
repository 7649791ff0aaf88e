#include "compiler/onnx/operators/Expansion.h"
#include "compiler/onnx/operators/Window.h"

namespace eddy::importer {
namespace {

Window poolingWindow(const Node &node, const Tensor &x) {
  return {node, spatialSizes(x), scalarsOf(node.integers("kernel_shape"))};
}

/// Combines `term(output index, input index)` over the positions of each window that lie inside
/// `x`. The others count as `outside`.
Tensor pool(Combine combine, const Tensor &x, const Window &window, const Scalar &outside,
            llvm::function_ref<Scalar(Scalars, Scalars)> term) {
  return reduce(combine, joined(x.shape().take_front(2), window.output), window.kernel,
                outside.type(), [&](Scalars index, Scalars k) {
                  Index at = window.inInput(index.drop_front(2), k);
                  return ifElse(
                      window.isInside(at),
                      [&] { return term(index, joined(index.take_front(2), at)); },
                      [&] { return outside; });
                });
}

/// Where in `x` each maximum first occurs, as a flat position.
Tensor locateMaxima(const Node &node, const Tensor &x, const Window &window, const Tensor &maxima) {
  Scalar nowhere = Scalar::highest(ElementType::Int64);
  Tensor rowMajor = pool(Combine::Min, x, window, nowhere, [&](Scalars index, Scalars at) {
    return select(x(at) == maxima(index) || isNaN(x(at)), linearise(at, x.shape()), nowhere);
  });
  if (!node.flag("storage_order"))
    return rowMajor;
  return map(rowMajor.shape(), ElementType::Int64, [&](Scalars index) {
    Scalar rest = rowMajor(index);
    Scalar withinPlane = 0;
    for (const Scalar &size : llvm::reverse(window.input))
      withinPlane = withinPlane * size + std::exchange(rest, rest / size) % size;
    return rest * product(window.input) + withinPlane;
  });
}

Data expandMaxPool(Node &node) {
  Tensor x = node.input(0);
  Window window = poolingWindow(node, x);
  Tensor maxima = cast(pool(Combine::Max, x, window, Scalar::lowest(computeType(x.type())),
                            [&](Scalars, Scalars at) { return x(at); }),
                       x.type());
  if (!node.wantsOutput(1))
    return {maxima};
  return {maxima, locateMaxima(node, x, window, maxima)};
}

Tensor expandAveragePool(Node &node) {
  Tensor x = node.input(0);
  Window window = poolingWindow(node, x);
  Tensor sums = pool(Combine::Add, x, window, Scalar(0).to(computeType(x.type())),
                     [&](Scalars, Scalars at) { return x(at); });
  bool countsPadding = node.flag("count_include_pad");
  Tensor counts = reduce(Combine::Add, window.output, window.kernel, sums.type(),
                         [&](Scalars index, Scalars k) {
                           Index at = window.inInput(index, k);
                           if (!countsPadding)
                             return window.isInside(at);
                           Scalar isCounted = true;
                           for (auto [axis, size] : llvm::enumerate(window.input))
                             isCounted = isCounted && at[axis] < size + window.padAfter[axis];
                           return isCounted;
                         });
  return map(sums.shape(), x.type(), [&](Scalars i) { return sums(i) / counts(i.drop_front(2)); });
}

Tensor poolGlobally(const Node &node, Combine combine) {
  Tensor x = node.input(0);
  if (x.rank() < 2)
    fault("X must have a batch and a channel axis, but has rank {}", x.rank());
  Scalars planes = x.shape().take_front(2);
  Scalars spatial = x.shape().drop_front(2);
  Tensor combined = reduce(combine, planes, spatial, computeType(x.type()),
                           [&](Scalars plane, Scalars at) { return x(joined(plane, at)); });
  Tensor pooled = combine == Combine::Max
                      ? cast(combined, x.type())
                      : map(planes, x.type(), [&](Scalars plane) {
                          return combined(plane) / product(spatial).to(combined.type());
                        });
  return reshape(pooled, joined(planes, Shape(spatial.size(), 1)));
}

} // namespace

void addPoolingOperators(Registry &registry) {
  registry.add("AveragePool", expandAveragePool);
  registry.add("GlobalAveragePool", [](Node &node) { return poolGlobally(node, Combine::Add); });
  registry.add("GlobalMaxPool", [](Node &node) { return poolGlobally(node, Combine::Max); });
  registry.add("MaxPool", expandMaxPool);
}

} // namespace eddy::importer
