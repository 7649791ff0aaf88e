// Maps kernels to the threads of a GPU.
#pragma once

#include "runtime/gpu/Program.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::gpu {

/// A kernel strides over its grid, so it is right with any number of blocks.
struct Grid {
  /// The most that have work, or 0 if that is not known.
  int64_t blocks = 0;
  int64_t threads = runtime::gpu::kBlockThreads;
  /// Whether it may keep a tile of sums in registers.
  bool isTiled = false;
};

/// Turns each kernel into the code of one thread, on pointers and in NVVM's terms.
llvm::StringMap<Grid> mapToThreads(mlir::ModuleOp kernels, bool mayRound);

} // namespace eddy::codegen::gpu
