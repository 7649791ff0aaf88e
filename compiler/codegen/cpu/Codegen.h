// The CPU back end: kernels to vector loops, and those to object files. See docs/cpu.md.
#pragma once

#include "compiler/target/Target.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>

namespace eddy::codegen::cpu {

/// Lowers a module of kernels in place and returns the objects that define them. The objects are
/// the same from run to run.
std::vector<std::string> compileKernels(mlir::ModuleOp kernels, const Target &target);

/// `--vectorize-kernels`: turns each kernel into vector loops over pointers.
std::unique_ptr<mlir::Pass> createVectorizeKernelsPass(std::optional<Target> target = {});

} // namespace eddy::codegen::cpu
