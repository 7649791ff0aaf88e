// The way down from MLIR's own dialects to LLVM IR, for control code and kernels alike.
#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace eddy::codegen {

/// Lowers any mixture of func, cf, scf, arith, math, vector and llvm to the LLVM dialect. A scalar
/// math op gives the same result here as inside a kernel.
void lowerToLLVMDialect(mlir::ModuleOp module);

std::unique_ptr<llvm::Module> translateToLLVM(mlir::ModuleOp module, llvm::LLVMContext &context);

/// What a context needs in its registry before it uses the functions above.
void registerCodegenDialects(mlir::DialectRegistry &registry);

/// `--lower-math`: replaces the math ops for which LLVM has no good instruction or intrinsic.
std::unique_ptr<mlir::Pass> createLowerMathPass();

} // namespace eddy::codegen
