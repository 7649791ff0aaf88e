// The small matrix products that all kernels of a model call.
#pragma once

#include "compiler/codegen/cpu/Tile.h"

namespace eddy::codegen::cpu {

/// A product of a few rows with consecutive panels, whose results go to memory.
struct TileProduct : Terms {
  /// An array with the address of each row, and the type of the rows' elements.
  Pointer rows;
  mlir::Type rowElement;
  Index panelCount;
  /// 1 if the first half of one more panel follows, else 0.
  Index halfPanel;
  /// The results, row by row. If `resume` is not 0, the products are added to what is there.
  Pointer sums;
  int64_t sumStride = 0;
  Index resume;
};

/// Calls a function that all kernels of a module share. On its first use, the pointers and numbers
/// are replaced by its parameters, and `define` writes its body.
void callShared(Emitter &emitter, std::string name, llvm::ArrayRef<Pointer *> pointers,
                llvm::ArrayRef<Index *> numbers, llvm::function_ref<void(Emitter &)> define);

/// Calls the shared function that multiplies `rows` rows.
void callMicrokernel(Emitter &emitter, const Target &target, int64_t rows, TileProduct product);

} // namespace eddy::codegen::cpu
