// The control code: a linked plan as LLVM IR that calls the kernels and the runtime.
#pragma once

#include "compiler/codegen/control/Weights.h"
#include "runtime/core/Layout.h"

#include <llvm/IR/Module.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::control {

class Emitter;
class StepLowering;

inline constexpr llvm::StringLiteral kEntry = "eddy_model_main";

/// What the symbols of a library's code for its processor of this number end in.
inline std::string variantSuffix(size_t number) {
  return number == 0 ? "" : "." + std::to_string(number);
}

struct ControlCode {
  /// Defines `eddy_model_main`, and refers to the kernels, the weights and the runtime.
  std::unique_ptr<llvm::Module> module;
  /// Their bytes belong to the program's context.
  std::vector<Weight> weights;
};

/// Translates a linked plan, without its kernels.
ControlCode generateControlCode(mlir::ModuleOp program, const runtime::Layout &layout,
                                llvm::LLVMContext &context);

// Its two halves.
void emitProgram(mlir::ModuleOp program, Emitter &emitter, StepLowering &lowering);
std::unique_ptr<llvm::Module> translateControlCode(mlir::ModuleOp emitted,
                                                   llvm::LLVMContext &context);

} // namespace eddy::codegen::control
