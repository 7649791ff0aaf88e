// Cheaper arithmetic for a float on its way to a small integer, with the same results.
#pragma once

#include "compiler/target/Target.h"

#include <mlir/IR/Operation.h>

namespace eddy::codegen::cpu {

/// Rewrites each `fptosi(clamp(roundeven(x) + zeroPoint))` in `kernel` whose zero point and bounds
/// are constants. Where `x` is a quotient by a constant, that goes too.
void simplifyQuantising(mlir::Operation *kernel, const Target &target);

} // namespace eddy::codegen::cpu
