#pragma once

#include "compiler/cpu/Target.h"

#include <mlir/IR/BuiltinOps.h>

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace eddy::cpu {

/// Lowers a module of linalg kernels (see docs/cpu.md) in place and returns the objects that define
/// them. The objects are the same from run to run.
std::vector<std::string> compileKernels(mlir::ModuleOp kernels, const Target &target);

/// Lowers any mixture of func, cf, scf, arith, math, vector and llvm to the LLVM dialect. A scalar
/// math op gives the same result here as inside a kernel.
void lowerToLLVMDialect(mlir::ModuleOp module);

std::unique_ptr<llvm::Module> translateToLLVM(mlir::ModuleOp module, llvm::LLVMContext &context);

/// What a context needs in its registry before it uses the functions above.
void registerCpuDialects(mlir::DialectRegistry &registry);

/// Makes the back end's passes available by name.
void registerCpuPasses();

} // namespace eddy::cpu
