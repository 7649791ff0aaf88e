// Finds the weights that a program would compute anew on every run.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace eddy::constants {

struct Expressions {
  /// Ops that use only each other's results, in order. Some are constants.
  llvm::SmallVector<mlir::Operation *> ops;
  /// The tensors among their results that are to become constants.
  llvm::SmallVector<mlir::Value> roots;
};

/// Finds nothing unless there is enough to pay for compiling it. No tensor on the way to a root is
/// larger than the weights that the root comes from, so broadcasts and index formulas stay as code.
Expressions findExpressions(mlir::ModuleOp module);

} // namespace eddy::constants
