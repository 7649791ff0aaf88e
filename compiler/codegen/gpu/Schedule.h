// The order in which the host, or a CUDA graph, starts a program's commands.
#pragma once

#include "runtime/gpu/Program.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <map>

namespace eddy::codegen::gpu {

struct Command {
  std::string kernel;
  int64_t argumentOffset = 0;
  /// Whether it need not wait for the command before it.
  bool overlaps = false;
};

/// The commands of each batch that runs on the device, by its number.
using Batches = std::map<int64_t, std::vector<Command>>;

struct Schedule {
  std::vector<runtime::gpu::Node> nodes;
  /// What the nodes' kernel numbers stand for.
  std::vector<std::string> kernels;
};

/// Lists the batches in order, within conditionals that repeat some and pass over others.
Schedule scheduleBatches(mlir::func::FuncOp main, const Batches &batches);

} // namespace eddy::codegen::gpu
