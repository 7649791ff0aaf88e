#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Normalization.h"

namespace eddy::importer {
namespace {

Tensor scoresOf(const Node &node) {
  Tensor x = node.input(0);
  if (x.rank() < 2)
    fault("the input must have a batch and a class axis, but has rank {}", x.rank());
  return cast(x, computeType(x.type()));
}

Tensor negativeLogLikelihood(const Node &node, const Tensor &logs) {
  Scalar classes = logs.size(1);
  ElementType type = logs.type();
  Shape shape = erased(logs.shape(), 1);
  Tensor targets = cast(requireShape(node.input(1), shape, "the target"), ElementType::Int64);
  Tensor weights = node.hasInput(2) ? requireShape(node.input(2), classes, "the weights")
                                    : filledWith(classes, Scalar(1).to(type));
  auto counts = [&](const Scalar &target) {
    return node.has("ignore_index") ? target != node.integer("ignore_index") : Scalar(true);
  };
  requireNone(
      targets,
      [&](const Scalar &target) { return counts(target) && (target < 0 || target >= classes); },
      "the target {} is not one of {} classes", {classes});

  auto unlessIgnored = [&](Scalars i, llvm::function_ref<Scalar()> value) {
    return ifElse(counts(targets(i)), value, [&] { return Scalar(0).to(type); });
  };
  auto loss = [&](Scalars i) {
    return unlessIgnored(i,
                         [&] { return -logs(inserted(i, 1, targets(i))) * weights(targets(i)); });
  };
  auto weight = [&](Scalars i) { return unlessIgnored(i, [&] { return weights(targets(i)); }); };
  llvm::StringRef reduction = node.choice("reduction", {"mean", "sum", "none"});
  ElementType resultType = node.datum(0).element;
  if (reduction == "none")
    return map(shape, resultType, loss);
  Scalar total = reduceAll(Combine::Add, shape, type, loss);
  if (reduction == "mean")
    total = total / reduceAll(Combine::Add, shape, type, weight);
  return Tensor::fromScalar(total.to(resultType));
}

Data expandSoftmaxCrossEntropyLoss(Node &node) {
  Tensor logs = logSoftmax(scoresOf(node), {1});
  return {negativeLogLikelihood(node, logs), cast(logs, node.datum(0).element)};
}

} // namespace

void addLossOperators(Registry &registry) {
  registry.add("NegativeLogLikelihoodLoss",
               [](Node &node) { return negativeLogLikelihood(node, scoresOf(node)); });
  registry.add("SoftmaxCrossEntropyLoss", expandSoftmaxCrossEntropyLoss);
}

} // namespace eddy::importer
