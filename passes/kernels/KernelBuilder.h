// Decides which form of the kernel dialect a tensor op has, and writes it.
#pragma once

#include "passes/kernels/KernelFunction.h"

namespace eddy {

/// Builds the kernel of one map, one scatter, or neighbouring reductions with the same loops.
Kernel buildKernel(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace eddy
