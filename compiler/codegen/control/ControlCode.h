// The control code: a linked plan as LLVM IR that calls the kernels and the runtime.
#pragma once

#include "compiler/codegen/control/Weights.h"

#include <llvm/IR/Module.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::control {

class Emitter;
class StepLowering;

inline constexpr llvm::StringLiteral kEntry = "eddy_model_main";

struct ControlCode {
  /// Defines `eddy_model_main`, and refers to the kernels, the weights and the runtime.
  std::unique_ptr<llvm::Module> module;
  /// Their bytes belong to the program's context.
  std::vector<Weight> weights;
};

/// Translates a linked plan, without its kernels.
ControlCode generateControlCode(mlir::ModuleOp program, llvm::LLVMContext &context);

// Its two halves.
void emitProgram(mlir::ModuleOp program, Emitter &emitter, StepLowering &lowering);
std::unique_ptr<llvm::Module> translateControlCode(mlir::ModuleOp emitted,
                                                   llvm::LLVMContext &context);

} // namespace eddy::codegen::control
