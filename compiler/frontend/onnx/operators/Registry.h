// The table from an operator's name to its expansion.
#pragma once

#include "compiler/frontend/onnx/Node.h"

#include <functional>

namespace eddy::importer {

struct Operator {
  /// Emits the code of one node, and returns its outputs.
  std::function<Data(Node &)> expand;
  /// What the specification allows and the expansion does not, for the table of operators.
  std::string limits;
};

/// The operators that are expanded directly. Any other is imported through the function in its
/// schema, if it has one.
class Registry {
public:
  /// `expand` takes a `Node &`, and returns a `Tensor`, a `Datum` or, for several outputs, `Data`.
  /// An operator outside ONNX's main domain is named with its domain: `ai.onnx.ml.Scaler`.
  template <typename Expansion>
  void add(const std::string &name, Expansion expand, std::string limits = "") {
    byName[name] = {[expand](Node &node) { return Data{expand(node)}; }, std::move(limits)};
  }

  const Operator *find(const onnx::OpSchema &schema) const;

private:
  std::map<std::string, Operator> byName;
};

const Registry &operators();

// One for each family: a file of this folder, or a folder within it.
void addActivationOperators(Registry &registry);
void addArithmeticOperators(Registry &registry);
void addAttentionOperators(Registry &registry);
void addCastOperators(Registry &registry);
void addConstantOperators(Registry &registry);
void addControlFlowOperators(Registry &registry);
void addConvolutionOperators(Registry &registry);
void addDetectionOperators(Registry &registry);
void addEinsumOperators(Registry &registry);
void addGatherOperators(Registry &registry);
void addLogicalOperators(Registry &registry);
void addLossOperators(Registry &registry);
void addMachineLearningOperators(Registry &registry);
void addMathOperators(Registry &registry);
void addMatrixOperators(Registry &registry);
void addNormalizationOperators(Registry &registry);
void addPadOperators(Registry &registry);
void addPatternOperators(Registry &registry);
void addPoolingOperators(Registry &registry);
void addQuantizationOperators(Registry &registry);
void addRandomOperators(Registry &registry);
void addRecurrentOperators(Registry &registry);
void addReductionOperators(Registry &registry);
void addReshapeOperators(Registry &registry);
void addResizeOperators(Registry &registry);
void addRetiredOperators(Registry &registry);
void addRotaryOperators(Registry &registry);
void addSamplingOperators(Registry &registry);
void addScanOperators(Registry &registry);
void addSearchOperators(Registry &registry);
void addSequenceOperators(Registry &registry);
void addSignalOperators(Registry &registry);
void addSliceOperators(Registry &registry);
void addStringOperators(Registry &registry);
void addTrainingOperators(Registry &registry);
void addTransposedConvolutionOperators(Registry &registry);

/// Gives ONNX back the schemas of the operators that it has removed or deprecated.
void declareRetiredOperators();

} // namespace eddy::importer
