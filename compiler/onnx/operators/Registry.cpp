#include "compiler/onnx/operators/Registry.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {

const Operator *Registry::find(const onnx::OpSchema &schema) const {
  auto found = byName.find((schema.domain().empty() ? "" : schema.domain() + ".") + schema.Name());
  return found == byName.end() ? nullptr : &found->second;
}

const Registry &operators() {
  static const Registry instance = [] {
    Registry registry;
    addArithmeticOperators(registry);
    addConstantOperators(registry);
    addControlFlowOperators(registry);
    addConvolutionOperators(registry);
    addGatherOperators(registry);
    addLogicalOperators(registry);
    addMathOperators(registry);
    addMatrixOperators(registry);
    addNormalizationOperators(registry);
    addPadOperators(registry);
    addPoolingOperators(registry);
    addRecurrentOperators(registry);
    addReductionOperators(registry);
    addReshapeOperators(registry);
    addScanOperators(registry);
    addSearchOperators(registry);
    addSequenceOperators(registry);
    addSliceOperators(registry);
    return registry;
  }();
  return instance;
}

} // namespace eddy::importer
