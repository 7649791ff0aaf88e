// What every front end gives the pipeline.
#pragma once

#include "compiler/artifact/Signature.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <filesystem>
#include <set>

namespace eddy {

struct ImportedModel {
  /// Holds a public function `main`, whose arguments and results follow the signature.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Signature signature;
  /// The files of external data that were read, or all that were read of a folder.
  std::set<std::filesystem::path> externalFiles;
};

} // namespace eddy
