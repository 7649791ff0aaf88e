#include "compiler/frontend/onnx/Import.h"

#include "compiler/frontend/onnx/LoadedModel.h"
#include "compiler/frontend/onnx/Outputs.h"
#include "compiler/frontend/onnx/States.h"
#include "compiler/frontend/onnx/emit/RunningTotals.h"

namespace eddy {

using namespace importer;

ImportedModel importOnnx(const std::filesystem::path &file, const InputOptions &options,
                         const CustomOperators &customOperators, mlir::MLIRContext &context) {
  importer::ParallelScans scans(options.parallelScans);
  return importProgram(file, context, [&](ImportedModel &imported) {
    LoadedModel model(file, customOperators, *imported.module);
    Signature &signature = imported.signature;
    signature.metadata = model.metadata;
    States states(model.graph, options, model.importer);
    Data outputs = model.importer.evaluate(model.graph, states.declare(signature), nullptr, "");
    imported.externalFiles = model.tensors.externalFiles();
    auto results = declareOutputs(model.graph, outputs, states.outputs(), signature.outputs);
    results.append(states.nextValues(outputs));
    return results;
  });
}

} // namespace eddy
