// Which ops the compiler may run itself.
#pragma once

#include <mlir/IR/Operation.h>

namespace eddy::constants {

/// Whether `op`, whatever the elements that it is given, cannot fault, stays within its tensors and
/// gives the same bits on every machine. No check ahead of it is relied on, since none will run.
bool isSafeToEvaluate(mlir::Operation *op);

} // namespace eddy::constants
