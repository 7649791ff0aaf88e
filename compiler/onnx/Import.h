#pragma once

#include "compiler/Pipeline.h"
#include "compiler/Signature.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <filesystem>
#include <set>

namespace eddy {

struct ImportedModel {
  /// Holds a public function `main`, whose arguments and results follow the signature.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Signature signature;
  /// The files of external data that were read.
  std::set<std::filesystem::path> externalFiles;
};

/// Translates an .onnx or .onnxtxt file into the `nn` and `ctl` dialects, which it loads into
/// `context`. Throws `Error`; warnings go to the context's diagnostic handler.
ImportedModel importOnnx(const std::filesystem::path &file, const InputOptions &options,
                         const CustomOperators &customOperators, mlir::MLIRContext &context);

} // namespace eddy
