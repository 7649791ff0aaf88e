#pragma once

#include "compiler/link/InProcess.h"

#include <mlir/Pass/Pass.h>

namespace eddy::constants {

/// Compiles the text of a module, and runs it in this process.
using Runner = void (*)(llvm::StringRef module, const Signature &signature,
                        llvm::ArrayRef<eddy_value> inputs, link::OutputUser use);

/// Replaces what `findExpressions` finds by its values. One small program computes them all.
std::unique_ptr<mlir::Pass> createEvaluateConstantsPass(Runner run);

} // namespace eddy::constants
