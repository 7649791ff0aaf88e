// Maps kernels to the threads of a GPU.
#pragma once

#include "compiler/codegen/gpu/Options.h"
#include "runtime/gpu/Program.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::gpu {

inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

/// A kernel strides over its grid, so it is right with any number of blocks.
struct Grid {
  /// The most that have work, or 0 if that is not known.
  int64_t blocks = 0;
  /// Whether it may keep a tile of sums in registers.
  bool isTiled = false;
  /// Whether it has device memory of its own, so that two runs of it must not overlap.
  bool hasScratch = false;
};

/// Turns each kernel into the code of one thread, on pointers and in NVVM's terms.
llvm::StringMap<Grid> mapToThreads(mlir::ModuleOp kernels, const Options &options);

} // namespace eddy::codegen::gpu
