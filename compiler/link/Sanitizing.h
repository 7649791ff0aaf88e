// Libraries for the sanitized tests that docs/development.md describes.
#pragma once

#include "compiler/cpu/Target.h"

#include <mlir/IR/BuiltinOps.h>

namespace eddy::link {

/// Adds the sanitizer that the environment's EDDYC_SANITIZE asks for, if any. Throws `Error`.
cpu::Target withSanitizer(cpu::Target target);

/// Gives each slot and each weight of a linked program a place of its own in the arena, between
/// poisoned bytes.
void fenceTensors(mlir::ModuleOp program);

} // namespace eddy::link
