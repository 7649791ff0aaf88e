// The one kernel that runs both the control code and the batches that it asks for.
#pragma once

#include "compiler/codegen/gpu/Schedule.h"
#include "compiler/codegen/gpu/kernels/Kernels.h"

#include <llvm/IR/Module.h>

namespace eddy::codegen::gpu {

inline constexpr llvm::StringLiteral kResidentKernel = "eddy_resident";

/// The function that runs a kernel on the arguments at an address.
inline std::string stepOf(llvm::StringRef kernel) { return "eddy_step_" + kernel.str(); }

/// Defines what runtime/gpu/device/Control.cpp leaves to the compiler. The batches' arguments start
/// `argumentStart` bytes into the state.
void completeResidentKernel(llvm::Module &module, const Batches &batches,
                            const llvm::StringMap<Grid> &grids, int64_t argumentStart);

/// Its steps run one after another, so they all get the same shared memory.
void keepOnlyResidentKernel(llvm::Module &module);

} // namespace eddy::codegen::gpu
