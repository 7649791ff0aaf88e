// The object file for the host, which holds the PTX and the schedule.
#pragma once

#include "compiler/codegen/control/Emitter.h"
#include "compiler/codegen/gpu/Assembler.h"
#include "compiler/codegen/gpu/kernels/Kernels.h"
#include "compiler/codegen/llvm/Object.h"
#include "compiler/target/Target.h"
#include "runtime/gpu/Program.h"

namespace eddy::codegen::gpu {

/// The contents of a `runtime::gpu::Program`.
struct Description {
  Image launched, graph, resident;
  int64_t residentBlocks = 0;
  int64_t capability = 0;
  int64_t weightBytes = 0;
  int64_t arenaBytes = 0;
  int64_t mailboxBytes = 0;
  int64_t argumentBytes = 0;
  int64_t frameBytes = 0;
  std::vector<std::pair<std::string, Grid>> kernels;
  std::vector<runtime::gpu::Node> nodes;
  std::vector<std::string> hostBatches;
};

/// The part of a program for a GPU that the host runs or reads.
class HostCode {
public:
  HostCode(mlir::Location loc, const runtime::Layout &layout)
      : module(mlir::ModuleOp::create(loc)), emitter(*module, layout) {}

  /// For the functions of the host's batches.
  control::Emitter &batches() { return emitter; }

  Object compile(const Description &description, const Target &target);

private:
  mlir::OwningOpRef<mlir::ModuleOp> module;
  control::Emitter emitter;
};

} // namespace eddy::codegen::gpu
