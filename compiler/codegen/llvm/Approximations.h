// Functions of f32 and narrower types, written so that they work on whole vectors.
#pragma once

#include <mlir/IR/Operation.h>

namespace eddy::codegen {

bool hasApproximation(mlir::Operation *op);

/// Replaces such an op by arithmetic.
void approximate(mlir::Operation *op);

} // namespace eddy::codegen
