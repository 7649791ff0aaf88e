#include "compiler/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Axes axesFrom(int64_t first, int64_t rank) { return llvm::to_vector(llvm::seq(first, rank)); }

/// What Softmax and LogSoftmax share. Subtracting the maximum keeps the exponentials finite.
struct Exponentials {
  explicit Exponentials(const Node &node)
      : x(node.input(0)), axes(axesOf(node, x.rank())),
        peaks(reduceAxes(Combine::Max, x.shape(), axes, computeType(x.type()), x)),
        terms(map(x.shape(), peaks.type(), [&](Scalars i) { return exp(shifted(i)); })),
        sums(reduceAxes(Combine::Add, x.shape(), axes, peaks.type(), terms)) {}

  /// Before opset 13, all axes from the given one on count as one.
  static Axes axesOf(const Node &node, int64_t rank) {
    int64_t axis = checkedAxis(node.integer("axis"), rank);
    return axesFrom(axis, node.opset() < 13 ? rank : axis + 1);
  }

  Scalar shifted(Scalars index) const { return x(index) - peaks(withoutAxes(index, axes)); }

  Tensor x;
  Axes axes;
  Tensor peaks, terms, sums;
};

Tensor expandSoftmax(Node &node) {
  Exponentials e(node);
  Tensor scales = map(e.sums.shape(), e.sums.type(), [&](Scalars i) { return 1 / e.sums(i); });
  return map(e.x.shape(), e.x.type(),
             [&](Scalars i) { return e.terms(i) * scales(withoutAxes(i, e.axes)); });
}

Tensor expandLogSoftmax(Node &node) {
  Exponentials e(node);
  Tensor logs = map(e.sums.shape(), e.sums.type(), [&](Scalars i) { return log(e.sums(i)); });
  return map(e.x.shape(), e.x.type(),
             [&](Scalars i) { return e.shifted(i) - logs(withoutAxes(i, e.axes)); });
}

Data expandLayerNormalization(Node &node) {
  Tensor x = node.input(0);
  Tensor scale = broadcastTo(node.input(1), x.shape());
  std::optional<Tensor> bias;
  if (node.hasInput(2))
    bias = broadcastTo(node.input(2), x.shape());
  int64_t first =
      node.integer("axis") == x.rank() ? x.rank() : checkedAxis(node.integer("axis"), x.rank());
  Axes axes = axesFrom(first, x.rank());
  Scalars rows = x.shape().take_front(first);
  ElementType type = computeType(x.type());
  Scalar count = product(x.shape().drop_front(first)).to(type);

  Tensor sums = reduceAxes(Combine::Add, x.shape(), axes, type, x);
  Tensor means = map(rows, type, [&](Scalars row) { return sums(row) / count; });
  auto centred = [&](Scalars i) { return x(i) - means(i.take_front(first)); };
  Tensor squares = reduceAxes(Combine::Add, x.shape(), axes, type,
                              [&](Scalars i) { return centred(i) * centred(i); });
  Tensor inverseDeviations = map(rows, type, [&](Scalars row) {
    return 1 / sqrt(squares(row) / count + node.real("epsilon"));
  });
  Tensor y = map(x.shape(), x.type(), [&](Scalars i) {
    Scalar scaled = centred(i) * inverseDeviations(i.take_front(first)) * scale(i);
    return bias ? scaled + (*bias)(i) : scaled;
  });
  auto stash = [&](const Tensor &statistic) {
    return reshape(cast(statistic, node.elementType("stash_type")), withUnitAxes(x.shape(), axes));
  };
  return {y, stash(means), stash(inverseDeviations)};
}

} // namespace

void addNormalizationOperators(Registry &registry) {
  registry.add("LayerNormalization", expandLayerNormalization);
  registry.add("LogSoftmax", expandLogSoftmax);
  registry.add("Softmax", expandSoftmax);
}

} // namespace eddy::importer
