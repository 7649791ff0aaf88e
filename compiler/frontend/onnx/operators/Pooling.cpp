#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Window.h"
#include "compiler/frontend/onnx/operators/quantised/Integers.h"

namespace eddy::importer {
namespace {

Window poolingWindow(const Node &node, const Tensor &x) {
  return {node, spatialSizes(x), scalarsOf(node.integers("kernel_shape")), /*isPooling=*/true};
}

/// Whether element `k` of the kernel meets the input at `at`. A kernel that is larger than its
/// input has only one window, so the test for that is the same for all windows, which keeps it
/// cheap.
Scalar meetsInput(const Window &window, Scalars at, Scalars k) {
  Scalar meets = window.isInside(at);
  for (auto [axis, inFirst] : llvm::enumerate(window.inInput(Index(k.size(), 0), k)))
    if (window.strides[axis] > 1 && window.padAfter[axis].is(0))
      meets = meets && inFirst < window.input[axis];
  return meets;
}

/// Combines `term(output index, input index)` over the positions of each window that lie inside
/// `x`. The others count as `outside`.
Tensor pool(Combine combine, const Tensor &x, const Window &window, const Scalar &outside,
            llvm::function_ref<Scalar(Scalars, Scalars)> term) {
  return reduce(combine, joined(x.shape().take_front(2), window.output), window.kernel,
                outside.type(), [&](Scalars index, Scalars k) {
                  Index at = window.inInput(index.drop_front(2), k);
                  return ifElse(
                      meetsInput(window, at, k),
                      [&] { return term(index, joined(index.take_front(2), at)); },
                      [&] { return outside; });
                });
}

/// Where in `x` each maximum first occurs, as a flat position, or -1 for a window in the padding.
Tensor locateMaxima(const Node &node, const Tensor &x, const Window &window, const Tensor &maxima) {
  Scalar nowhere = Scalar::highest(ElementType::Int64);
  Tensor rowMajor = pool(Combine::Min, x, window, nowhere, [&](Scalars index, Scalars at) {
    return select(x(at) == maxima(index) || isNaN(x(at)), linearise(at, x.shape()), nowhere);
  });
  auto columnMajor = [&](Scalar rest) {
    Scalar withinPlane = 0;
    for (const Scalar &size : llvm::reverse(window.input))
      withinPlane = withinPlane * size + std::exchange(rest, rest / size) % size;
    return rest * product(window.input) + withinPlane;
  };
  return map(rowMajor.shape(), ElementType::Int64, [&](Scalars index) {
    Scalar at = rowMajor(index);
    return select(at == nowhere, -1, node.flag("storage_order") ? columnMajor(at) : at);
  });
}

/// The source of `x`, if that has integers with one scale.
const Quantised *integersBehind(const Tensor &x) {
  const Quantised *source = x.quantised.get();
  return source && source->variesOnlyAlong({}) && isByte(source->codes.values.type()) ? source
                                                                                      : nullptr;
}

Tensor poolMaxima(const Tensor &x, const Window &window) {
  // A window that misses the input gives minus infinity, which has no code.
  bool meetsInput = llvm::all_of(llvm::seq(window.kernel.size()), [&](size_t axis) {
    return window.dilations[axis] == 1 &&
           (max(window.padBefore[axis], window.padAfter[axis]) < window.kernel[axis]).isTrue();
  });
  const Quantised *source = integersBehind(x);
  if (source && meetsInput && source->scales.item().constantReal() > 0)
    return dequantise(source->with(poolMaxima(source->codes.values, window)), x.type());
  return cast(pool(Combine::Max, x, window, Scalar::lowest(computeType(x.type())),
                   [&](Scalars, Scalars at) { return x(at); }),
              x.type());
}

Data expandMaxPool(Node &node) {
  Tensor x = node.input(0);
  Window window = poolingWindow(node, x);
  Tensor maxima = poolMaxima(x, window);
  if (!node.wantsOutput(1))
    return {maxima};
  return {maxima, locateMaxima(node, x, window, maxima)};
}

Tensor expandAveragePool(Node &node) {
  Tensor x = node.input(0);
  Window window = poolingWindow(node, x);
  const Quantised *source = integersBehind(x);
  ElementType real = computeType(x.type()), summed = source ? ElementType::Int32 : real;
  Tensor sums = pool(Combine::Add, x, window, Scalar(0).to(summed), [&](Scalars, Scalars at) {
    return source ? source->codes.centred(at, summed) : x(at);
  });
  bool countsPadding = node.flag("count_include_pad");
  // A window beyond the padding is cut short, except by onnxruntime's kernel for old opsets.
  bool countsAll = countsPadding && node.opset() < 19 && !node.flag("ceil_mode");
  Tensor counts =
      reduce(Combine::Add, window.output, window.kernel, real, [&](Scalars index, Scalars k) {
        Index at = window.inInput(index, k);
        if (!countsPadding)
          return meetsInput(window, at, k);
        Scalar isCounted = true;
        for (auto [axis, size] : llvm::enumerate(window.input))
          isCounted = isCounted && at[axis] < size + window.padAfter[axis];
        return countsAll || isCounted;
      });
  // A dilated window can miss the input, and then gives zero.
  if (llvm::any_of(window.dilations, [](int64_t dilation) { return dilation > 1; }))
    counts = map(counts.shape(), counts.type(), [&](Scalars i) { return max(counts(i), 1); });
  return map(sums.shape(), x.type(), [&](Scalars i) {
    return (source ? sums(i).to(real) * source->scales(i) : sums(i)) / counts(i.drop_front(2));
  });
}

/// The p of an Lp norm.
double normOrder(const Node &node) {
  int64_t p = node.integer("p");
  if (p < 1)
    reject("p must be positive, but is {}", p);
  return static_cast<double>(p);
}

Tensor expandLpPool(Node &node) {
  Tensor x = node.input(0);
  double p = normOrder(node);
  Tensor sums = pool(Combine::Add, x, poolingWindow(node, x), Scalar(0).to(computeType(x.type())),
                     [&](Scalars, Scalars at) { return power(abs(x(at)), p); });
  return map(sums.shape(), x.type(), [&](Scalars i) { return power(sums(i), 1 / p); });
}

using Transform = llvm::function_ref<Scalar(const Scalar &)>;

/// Combines `before` of each element of a plane, and applies `after` to the result.
Tensor poolGlobally(const Tensor &x, Combine combine, Transform before, Transform after) {
  if (x.rank() < 2)
    fault("X must have a batch and a channel axis, but has rank {}", x.rank());
  Scalars planes = x.shape().take_front(2);
  Scalars spatial = x.shape().drop_front(2);
  Tensor combined = reduce(combine, planes, spatial, computeType(x.type()),
                           [&](Scalars plane, Scalars at) { return before(x(joined(plane, at))); });
  Tensor pooled = map(planes, x.type(), [&](Scalars plane) { return after(combined(plane)); });
  return reshape(pooled, joined(planes, Shape(spatial.size(), 1)));
}

Tensor expandGlobalAveragePool(Node &node) {
  Tensor x = node.input(0);
  return poolGlobally(x, Combine::Add, std::identity(), [&](const Scalar &sum) {
    return sum / product(x.shape().drop_front(2)).to(sum.type());
  });
}

Tensor expandGlobalMaxPool(Node &node) {
  return poolGlobally(node.input(0), Combine::Max, std::identity(), std::identity());
}

Tensor expandGlobalLpPool(Node &node) {
  double p = normOrder(node);
  return poolGlobally(
      node.input(0), Combine::Add, [&](const Scalar &x) { return power(abs(x), p); },
      [&](const Scalar &sum) { return power(sum, 1 / p); });
}

} // namespace

void addPoolingOperators(Registry &registry) {
  registry.add("AveragePool", expandAveragePool);
  registry.add("GlobalAveragePool", expandGlobalAveragePool);
  registry.add("GlobalLpPool", expandGlobalLpPool);
  registry.add("GlobalMaxPool", expandGlobalMaxPool);
  registry.add("LpPool", expandLpPool);
  registry.add("MaxPool", expandMaxPool);
}

} // namespace eddy::importer
