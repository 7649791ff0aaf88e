// An ONNX file, read and resolved, and the program that one or more of them are imported into.
#pragma once

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/model/TensorReader.h"
#include "compiler/frontend/support/ImportedModel.h"

namespace eddy::importer {

struct LoadedModel {
  LoadedModel(const std::filesystem::path &path, const CustomOperators &customOperators,
              mlir::ModuleOp module);

  ModelFile file;
  Metadata metadata;
  Resolver resolver;
  const Graph &graph;
  TensorReader tensors;
  GraphImporter importer;
};

/// Calls `buildMain` in the scope of a new module's main function, whose results it gives. Throws
/// an `Error` that names `source`.
ImportedModel
importProgram(const std::filesystem::path &source, mlir::MLIRContext &context,
              llvm::function_ref<llvm::SmallVector<mlir::Value>(ImportedModel &)> buildMain);

} // namespace eddy::importer
