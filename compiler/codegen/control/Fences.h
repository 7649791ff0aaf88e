// Lets AddressSanitizer see the borders of the tensors in the arena. See docs/development.md.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::control {

/// Gives each slot and each weight of a linked program a place of its own in the arena, between
/// poisoned bytes.
void fenceTensors(mlir::ModuleOp program);

} // namespace eddy::codegen::control
