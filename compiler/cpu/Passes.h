#pragma once

#include "compiler/cpu/Target.h"

#include <mlir/Pass/Pass.h>

namespace eddy::cpu {

/// `--vectorize-kernels`: replaces the linalg ops of each kernel with vector loops over pointers.
std::unique_ptr<mlir::Pass> createVectorizeKernelsPass(std::optional<Target> target = {});

/// `--lower-math`: replaces the math ops for which LLVM has no good instruction or intrinsic.
std::unique_ptr<mlir::Pass> createLowerMathPass();

} // namespace eddy::cpu
