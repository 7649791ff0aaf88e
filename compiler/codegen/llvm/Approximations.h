// Functions of f32 and narrower types, written so that they work on whole vectors.
#pragma once

#include <mlir/IR/Builders.h>

namespace eddy::codegen {

bool hasApproximation(mlir::Operation *op);

/// Replaces such an op by arithmetic.
void approximate(mlir::Operation *op);

/// `exp` of f32 for an `x` that is not positive, with zero in place of the subnormals.
mlir::Value expOfNegative(mlir::ImplicitLocOpBuilder &builder, mlir::Value x);

} // namespace eddy::codegen
