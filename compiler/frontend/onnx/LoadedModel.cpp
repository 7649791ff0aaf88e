#include "compiler/frontend/onnx/LoadedModel.h"

#include "compiler/frontend/onnx/emit/Decisions.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/onnx/model/Normalisation.h"
#include "compiler/frontend/onnx/model/OldOpsets.h"
#include "compiler/frontend/onnx/operators/Registry.h"
#include "dialects/ctl/Ops.h"
#include "dialects/nn/Ops.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Transforms/RegionUtils.h>

namespace eddy::importer {
namespace {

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

const onnx::ModelProto &prepared(onnx::ModelProto &model, const CustomOperators &customOperators) {
  // Making the registry also declares the operators that ONNX has no schemas for.
  operators();
  normalise(model);
  upgradeOpset(model, customOperators);
  return model;
}

void finishProgram(ImportedModel &imported, Scope &body, mlir::ValueRange results) {
  mlir::ModuleOp module = *imported.module;
  finishFunction(module, "main", body, results);
  listCulledBranches(module);

  // Folding leaves behind most of the shape arithmetic that it was given.
  mlir::IRRewriter rewriter(module.getContext());
  for (auto function : module.getOps<mlir::func::FuncOp>())
    (void)mlir::runRegionDCE(rewriter, function.getBody());
  if (int64_t states = std::ssize(imported.signature.states))
    module->setAttr(ctl::kStates, rewriter.getI64IntegerAttr(states));
}

} // namespace

LoadedModel::LoadedModel(const std::filesystem::path &path, const CustomOperators &customOperators,
                         mlir::ModuleOp module)
    : file(readModelFile(path)), metadata(metadataOf(file.model)),
      resolver(prepared(file.model, customOperators), customOperators,
               [](const onnx::OpSchema &schema) { return operators().find(schema); }),
      graph(resolver.resolveMainGraph()), tensors(file, *module.getContext()),
      importer(resolver, graph, tensors, module) {}

ImportedModel
importProgram(const std::filesystem::path &source, mlir::MLIRContext &context,
              llvm::function_ref<llvm::SmallVector<mlir::Value>(ImportedModel &)> buildMain) {
  context.loadDialect<nn::NNDialect, ctl::CtlDialect, mlir::math::MathDialect,
                      mlir::scf::SCFDialect>();
  try {
    Origin origin(&context, "the model");
    ImportedModel imported{mlir::ModuleOp::create(Origin::current())};
    ConstantStrings strings(imported.signature.strings);
    Scope body;
    Scope::Entry entry(body);
    finishProgram(imported, body, buildMain(imported));
    return imported;
  } catch (const Fault &fault) {
    throw Error("{}: {}: {}", source.string(), fault.origin.getName().str(), fault.what());
  } catch (const std::runtime_error &error) {
    throw Error("{}: {}", source.string(), error.what());
  }
}

} // namespace eddy::importer
