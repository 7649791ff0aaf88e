// Computes expressions of weights while compiling. See docs/weights.md.
#pragma once

#include "compiler/artifact/InProcess.h"

#include <mlir/Pass/Pass.h>

namespace eddy::constants {

/// Compiles the text of a module, to run in this process.
using Loader = artifact::InProcess (*)(llvm::StringRef module, const Signature &signature);

/// Replaces what `findExpressions` finds by its values. One or two small programs compute them all.
std::unique_ptr<mlir::Pass> createEvaluateConstantsPass(Loader load);

} // namespace eddy::constants
