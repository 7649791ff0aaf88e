#include "compiler/frontend/onnx/Import.h"

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/Inputs.h"
#include "compiler/frontend/onnx/Outputs.h"
#include "compiler/frontend/onnx/emit/Decisions.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/onnx/model/ModelFile.h"
#include "compiler/frontend/onnx/model/Normalisation.h"
#include "compiler/frontend/onnx/model/OldOpsets.h"
#include "compiler/frontend/onnx/model/TensorReader.h"
#include "compiler/frontend/onnx/operators/Registry.h"
#include "dialects/ctl/Ops.h"
#include "dialects/nn/Ops.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Transforms/RegionUtils.h>

namespace eddy {
namespace {

using namespace importer;

Metadata metadataOf(const onnx::ModelProto &model) {
  Metadata metadata{.producerName = model.producer_name(),
                    .graphName = model.graph().name(),
                    .graphDescription = model.graph().doc_string(),
                    .domain = model.domain(),
                    .description = model.doc_string(),
                    .irVersion = model.ir_version()};
  if (model.has_model_version())
    metadata.version = model.model_version();
  for (const onnx::StringStringEntryProto &entry : model.metadata_props())
    metadata.properties[entry.key()] = entry.value();
  return metadata;
}

ImportedModel translate(const std::filesystem::path &file, const InputOptions &options,
                        const CustomOperators &customOperators, mlir::MLIRContext &context) {
  ModelFile modelFile = readModelFile(file);
  onnx::ModelProto &model = modelFile.model;
  Metadata metadata = metadataOf(model);
  // Making the registry also declares the operators that ONNX has no schemas for.
  const Registry &registry = operators();
  normalise(model);
  upgradeOpset(model, customOperators);
  Resolver resolver(model, customOperators,
                    [&](const onnx::OpSchema &schema) { return registry.find(schema); });
  const Graph &graph = resolver.resolveMainGraph();

  Origin origin(&context, "the model");
  ImportedModel imported{mlir::ModuleOp::create(Origin::current())};
  imported.signature.metadata = std::move(metadata);
  ConstantStrings strings(imported.signature.strings);
  Scope body;
  Scope::Entry entry(body);
  TensorReader tensors(modelFile, context);
  GraphImporter importer(resolver, graph, tensors, *imported.module);
  Arguments inputs = declareInputs(graph, options, importer, imported.signature);
  Data outputs = importer.evaluate(graph, inputs, nullptr, "");
  imported.externalFiles = tensors.externalFiles();
  finishFunction(*imported.module, "main", body,
                 declareOutputs(graph, outputs, imported.signature.outputs));
  listCulledBranches(*imported.module);

  // Folding leaves behind most of the shape arithmetic that it was given.
  mlir::IRRewriter rewriter(&context);
  for (auto function : imported.module->getOps<mlir::func::FuncOp>())
    (void)mlir::runRegionDCE(rewriter, function.getBody());
  return imported;
}

} // namespace

ImportedModel importOnnx(const std::filesystem::path &file, const InputOptions &options,
                         const CustomOperators &customOperators, mlir::MLIRContext &context) {
  context.loadDialect<nn::NNDialect, ctl::CtlDialect, mlir::math::MathDialect,
                      mlir::scf::SCFDialect>();
  try {
    return translate(file, options, customOperators, context);
  } catch (const importer::Fault &fault) {
    throw Error("{}: {}: {}", file.string(), fault.origin.getName().str(), fault.what());
  } catch (const std::runtime_error &error) {
    throw Error("{}: {}", file.string(), error.what());
  }
}

} // namespace eddy
