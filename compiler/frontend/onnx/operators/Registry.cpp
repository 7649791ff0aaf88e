#include "compiler/frontend/onnx/operators/Registry.h"

#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer {

const Operator *Registry::find(const onnx::OpSchema &schema) const {
  auto found = byName.find((schema.domain().empty() ? "" : schema.domain() + ".") + schema.Name());
  return found == byName.end() ? nullptr : &found->second;
}

const Registry &operators() {
  static const Registry instance = [] {
    Registry registry;
    microsoft::addOperators(registry);
    declareRetiredOperators();
    addActivationOperators(registry);
    addArithmeticOperators(registry);
    addAttentionOperators(registry);
    addCastOperators(registry);
    addConstantOperators(registry);
    addControlFlowOperators(registry);
    addConvolutionOperators(registry);
    addDetectionOperators(registry);
    addEinsumOperators(registry);
    addGatherOperators(registry);
    addLogicalOperators(registry);
    addLossOperators(registry);
    addMachineLearningOperators(registry);
    addMathOperators(registry);
    addMatrixOperators(registry);
    addNormalizationOperators(registry);
    addPadOperators(registry);
    addPatternOperators(registry);
    addPoolingOperators(registry);
    addQuantizationOperators(registry);
    addRandomOperators(registry);
    addRecurrentOperators(registry);
    addReductionOperators(registry);
    addReshapeOperators(registry);
    addResizeOperators(registry);
    addRetiredOperators(registry);
    addRotaryOperators(registry);
    addSamplingOperators(registry);
    addScanOperators(registry);
    addSearchOperators(registry);
    addSequenceOperators(registry);
    addSignalOperators(registry);
    addSliceOperators(registry);
    addStringOperators(registry);
    addTrainingOperators(registry);
    addTransposedConvolutionOperators(registry);
    return registry;
  }();
  return instance;
}

} // namespace eddy::importer
