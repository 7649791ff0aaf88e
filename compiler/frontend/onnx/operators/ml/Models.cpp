#include "compiler/frontend/onnx/operators/ml/Models.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"

#include <numbers>

namespace eddy::importer {
namespace {

/// By Winitzki's approximation of the inverse error function, which ONNX's reference uses too.
Scalar probit(const Scalar &chance) {
  constexpr double kShape = 0.147;
  Scalar x = 2 * chance - 1;
  Scalar logarithm = log((1 - x) * (1 + x));
  Scalar middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  Scalar magnitude = sqrt(2 * (sqrt(middle * middle - logarithm / kShape) - middle));
  return select(x < 0, -magnitude, magnitude);
}

Tensor softmax(const Tensor &scores, bool keepsZeros) {
  constexpr double kNearlyZero = 1e-7;
  Tensor highest = reduceAxes(Combine::Max, scores.shape(), 1, scores.type(), scores);
  Tensor weights = map(scores.shape(), scores.type(), [&](Scalars i) {
    return select(keepsZeros && abs(scores(i)) <= kNearlyZero, 0, exp(scores(i) - highest(i[0])));
  });
  Tensor sums = reduceAxes(Combine::Add, scores.shape(), 1, scores.type(), weights);
  return map(scores.shape(), scores.type(), [&](Scalars i) { return weights(i) / sums(i[0]); });
}

} // namespace

Tensor samplesOf(const Node &node, ElementType type, size_t input) {
  Tensor x = node.input(input);
  if (x.rank() != 1 && x.rank() != 2)
    fault("X must have rank 1 or 2, but has rank {}", x.rank());
  return cast(x.rank() == 1 ? unsqueeze(x, 0) : x, type);
}

PostTransform postTransformOf(const Node &node) {
  return chosen<PostTransform>(node, "post_transform",
                               {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

Tensor transformed(const Tensor &scores, PostTransform transform) {
  using enum PostTransform;
  if (transform == None)
    return scores;
  if (transform == Softmax || transform == SoftmaxZero)
    return softmax(scores, transform == SoftmaxZero);
  return map(scores.shape(), scores.type(), [&](Scalars i) {
    return transform == Logistic ? sigmoid(scores(i)) : probit(scores(i));
  });
}

Tensor classLabels(const Node &node) {
  Tensor labels =
      requiredList(node, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"});
  if (lengthOfList(labels) == 0)
    reject("it has no class labels");
  return labels;
}

Tensor bestLabels(const Tensor &labels, const Tensor &scores) {
  require(scores.size(1) == labels.size(0), "it has {} labels for {} scores",
          {labels.size(0), scores.size(1)});
  Tensor highest = reduceAxes(Combine::Max, scores.shape(), 1, scores.type(), scores);
  Tensor best = reduceAxes(Combine::Min, scores.shape(), 1, ElementType::Int64, [&](Scalars i) {
    return select(scores(i) < highest(i[0]), labels.size(0) - 1, i[1]);
  });
  return map(best.shape(), labels.type(), [&](Scalars i) { return labels(best(i)); });
}

Tensor withFirstClass(const Tensor &scores, int total) {
  return map({scores.size(0), 2}, scores.type(), [&](Scalars i) {
    Scalar second = scores({i[0], 0});
    return select(i[1] == 0, total - second, second);
  });
}

Data classify(const Node &node, const Tensor &scores) {
  return {bestLabels(classLabels(node), scores),
          cast(transformed(scores, postTransformOf(node)), ElementType::Float)};
}

void addMachineLearningOperators(Registry &registry) {
  addFeatureOperators(registry);
  addLinearModelOperators(registry);
  addMapOperators(registry);
  addTreeOperators(registry);
}

} // namespace eddy::importer
