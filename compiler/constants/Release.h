// Keeps the compiler's memory from growing with each stage.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace eddy::constants {

/// Frees the bytes of the weights that `module`, the only one in its context, no longer has. A
/// context would otherwise keep every weight in each of the forms that it has gone through.
void releaseUnused(mlir::ModuleOp module);

} // namespace eddy::constants
