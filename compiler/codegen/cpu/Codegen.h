// The CPU back end: kernels to vector loops, and those to object files. See docs/cpu.md.
#pragma once

#include "compiler/codegen/llvm/Object.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>

namespace eddy::codegen::cpu {

/// Lowers a module of kernels in place, and queues their code with `suffix` on each name.
void queueKernels(mlir::ModuleOp kernels, const Target &target, llvm::StringRef suffix,
                  ObjectQueue &queue);

struct Variants {
  /// Those for which there is code, in the order of `control::variantSuffix`.
  std::vector<Target> targets;
  std::vector<Object> objects;
};

/// Compiles the kernels and the control code for each processor on which they would differ.
Variants compileVariants(mlir::ModuleOp kernels, const llvm::Module &control,
                         const Processors &all);

/// `--vectorize-kernels`: turns each kernel into vector loops over pointers.
std::unique_ptr<mlir::Pass> createVectorizeKernelsPass(std::optional<Target> target = {});

} // namespace eddy::codegen::cpu
