// Edits the kernel of one launch without changing it for the others.
#pragma once

#include "dialects/plan/Ops.h"

namespace eddy {

/// Changes to the kernel of one launch, which other launches may share.
class KernelVariants {
public:
  explicit KernelVariants(mlir::ModuleOp program)
      : program(program), kernels(program.lookupSymbol(plan::kKernelModule)) {}

  mlir::func::FuncOp kernelOf(plan::LaunchOp launch) const {
    return kernels.lookup<mlir::func::FuncOp>(launch.getKernel().getLeafReference());
  }

  /// Makes `launch` run a changed copy of its kernel. Equal copies are shared.
  void change(plan::LaunchOp launch, llvm::function_ref<void(mlir::func::FuncOp)> edit);

  void eraseUnused();

private:
  mlir::ModuleOp program;
  mlir::SymbolTable kernels;
  llvm::StringMap<mlir::StringAttr> byText;
};

} // namespace eddy
