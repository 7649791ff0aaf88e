// Writes a tensor op as a function of the kernel dialect.
#pragma once

#include "dialects/nn/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/OwningOpRef.h>

namespace eddy {

/// A function of flat buffers and scalars, whose body is `linalg` (see docs/cpu.md).
struct Kernel {
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// What to pass after the destination.
  llvm::SmallVector<mlir::Value> arguments;
  /// Whether the runs of the body may be split between threads.
  bool isDivisible = true;
};

/// Builds the kernel of a map, a reduction or a scatter. Sizes that it needs are read before `op`.
Kernel buildKernel(mlir::Operation *op);

} // namespace eddy
