// Functions that take or return hundreds of values.
#pragma once

#include "compiler/codegen/control/Emitter.h"

namespace eddy::codegen::control {

/// Makes those of the program's functions, and their callers, pass all but the state through the
/// caller's stack. LLVM needs quadratic time and memory for a wide call, and for many values that
/// are alive at once.
void passWideCallsInMemory(Emitter &emitter, mlir::ModuleOp emitted);

} // namespace eddy::codegen::control
