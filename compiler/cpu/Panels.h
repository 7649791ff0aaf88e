#pragma once

#include "compiler/cpu/Target.h"

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace eddy::cpu {

/// Whether `generic` sums, in f32, f64 or i32, the products of its two inputs, which it may widen.
bool sumsProducts(mlir::linalg::GenericOp generic);

/// Whether `generic` multiplies by a second input that is packed as the microkernels need it.
bool isPackedProduct(mlir::linalg::GenericOp generic, const Target &target);

/// Makes the body load for itself the inputs whose maps divide an index. It is slow but general.
void loadDividedInputs(mlir::linalg::GenericOp generic);

} // namespace eddy::cpu
