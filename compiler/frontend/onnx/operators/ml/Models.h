// What the classifiers and regressors of ai.onnx.ml share. Their scores have a row for each sample.
#pragma once

#include "compiler/frontend/onnx/operators/Registry.h"

namespace eddy::importer {

/// An input as a matrix of `type`. A vector is one sample.
Tensor samplesOf(const Node &node, ElementType type, size_t input = 0);

/// Numbered as in TreeEnsemble.
enum class PostTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// The position of a string attribute's value among `choices`, which lists an enumeration.
template <typename Enum>
Enum chosen(const Node &node, llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices) {
  return static_cast<Enum>(llvm::find(choices, node.choice(name, choices)) - choices.begin());
}

PostTransform postTransformOf(const Node &node);
Tensor transformed(const Tensor &scores, PostTransform transform);

Tensor classLabels(const Node &node);
/// For each sample, the label of the first of its highest scores.
Tensor bestLabels(const Tensor &labels, const Tensor &scores);
/// Makes two columns of one that scores the second of two classes. Each row adds up to `total`.
Tensor withFirstClass(const Tensor &scores, int total);
/// A classifier's two outputs.
Data classify(const Node &node, const Tensor &scores);

inline constexpr const char *kProbitLimit = "PROBIT is approximated as in onnxruntime";

void addFeatureOperators(Registry &registry);
void addLinearModelOperators(Registry &registry);
void addMapOperators(Registry &registry);
void addTreeOperators(Registry &registry);

} // namespace eddy::importer
