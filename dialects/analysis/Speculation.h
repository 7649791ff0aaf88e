// Which ops may run where the program would not have run them.
#pragma once

#include <mlir/IR/Operation.h>

namespace eddy {

/// Remainders count too.
bool isIntegerDivision(mlir::Operation *op);

/// Whether `op`, or an op inside it, divides integers by what may be 0 or -1.
bool mayTrap(mlir::Operation *op);

/// Use this rather than `mlir::isPure`, which also holds for remainders and floor divisions.
bool canRunAnywhere(mlir::Operation *op);

} // namespace eddy
