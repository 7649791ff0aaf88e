// Math functions for the device, which has no libm.
#pragma once

#include <llvm/IR/Module.h>

namespace eddy::codegen::gpu {

/// Turns what a CPU would ask of libm into calls of the device's runtime, which `module` holds.
/// Throws `Error` for a function that the runtime lacks.
void useDeviceMath(llvm::Module &module);

} // namespace eddy::codegen::gpu
