// Joins all code for the device, and turns it into PTX.
#pragma once

#include "compiler/codegen/gpu/Options.h"
#include "compiler/codegen/gpu/Schedule.h"
#include "compiler/codegen/gpu/kernels/Kernels.h"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::gpu {

/// All that runs on the device, as NVVM IR: the runtime, the kernels and the control code.
class DeviceModule {
public:
  /// Throws `Error` for an architecture that is unknown or too old.
  DeviceModule(const Options &options, llvm::LLVMContext &context);

  /// The architecture's number, as 80 for sm_80.
  int64_t capability() const { return number; }

  /// These lower their modules in place.
  void addKernels(mlir::ModuleOp kernels);
  void addControl(mlir::ModuleOp control);

  /// Adds what is launched for a kernel, and returns its name. It takes the state, a batch and the
  /// address of the kernel's arguments, and does nothing unless that batch is due.
  std::string addEntry(llvm::StringRef kernel, const Grid &grid);

  /// Tells the resident kernel what each batch is, once all their kernels have entries.
  void addSteps(const Batches &batches, const llvm::StringMap<Grid> &grids, int64_t argumentStart);

  /// Optimises it, and returns the size of the control code's frame, which starts `frameStart`
  /// bytes into the state.
  int64_t finish(int64_t frameStart);

  /// Of the kernels that are launched one by one, and of the resident one if that is wanted.
  std::pair<std::string, std::string> emitPtx();

private:
  std::unique_ptr<llvm::Module> translate(mlir::ModuleOp source);
  std::string emit(llvm::Module &image);

  const Options &options;
  int64_t number = 0;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

/// The same PTX, but it does not ask the driver for the function that sets a graph's conditions.
std::string withoutConditions(const std::string &ptx);

} // namespace eddy::codegen::gpu
