// The plan dialect, which Ops.td defines, and the attributes that passes leave for later ones.
#pragma once

#include "dialects/ctl/Ops.h"
#include "dialects/kernel/Ops.h"
#include "dialects/nn/Ops.h"

#include <mlir/Interfaces/DestinationStyleOpInterface.h>

#include "dialects/plan/Dialect.h.inc"
#include "dialects/plan/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialects/plan/Ops.h.inc"

namespace eddy::plan {

/// The function where a run starts.
inline constexpr llvm::StringLiteral kMainFunction = "main";
/// The nested module that holds the kernels.
inline constexpr llvm::StringLiteral kKernelModule = "kernels";
/// The attribute of the module that gives the arena's size.
inline constexpr llvm::StringLiteral kArenaBytes = "plan.arena_bytes";
/// The attribute of a module whose tensors and control code are on a GPU.
inline constexpr llvm::StringLiteral kOnGpu = "plan.on_gpu";
/// The attribute of a step of such a module that runs on the CPU, which says why.
inline constexpr llvm::StringLiteral kOnCpu = "on_cpu";
/// The attribute of a launch on a GPU that need not wait for the one before it to end, nor for what
/// that one did not wait for.
inline constexpr llvm::StringLiteral kOverlaps = "overlaps";
/// Waking other threads costs about as much as this many scalar operations in vector code.
inline constexpr int64_t kParallelWork = 48'000;

/// A function that a call may enter, and with what.
struct Callee {
  mlir::FlatSymbolRefAttr name;
  mlir::OperandRange arguments;
};

/// The switch that a call enters through, or null for a call by name.
SwitchOp switchOf(CallOp call);
llvm::SmallVector<Callee> calleesOf(CallOp call);
/// The stack actor of a call that may re-enter, or null.
StackOp stackOf(CallOp call);

} // namespace eddy::plan
