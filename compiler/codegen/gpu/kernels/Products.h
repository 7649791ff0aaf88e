// What the schedules of a product share. Rows and terms may each span several dimensions, and the
// factors are gathered by their strides, so a convolution reads its image in place.
#pragma once

#include "compiler/codegen/gpu/kernels/Thread.h"
#include "compiler/codegen/loops/BlockedSum.h"

namespace eddy::codegen::gpu {

/// Some of a nest's dimensions, numbered as one.
struct Axis {
  llvm::SmallVector<size_t> dims;
  Indices sizes;

  Index length() const { return product(sizes); }
  /// A number past the end stands for the last.
  Indices with(Indices point, Index number) const;
};

class Contraction {
public:
  explicit Contraction(Thread &thread);

  /// A block's part of the result.
  struct Tile {
    Indices origin;
    Index firstRow, firstColumn;
  };
  /// The rows whose sums can wait in shared memory at once.
  static constexpr int64_t kHeldRows = 64;

  Grid forTiles(int64_t height, int64_t width, llvm::function_ref<void(const Tile &)> body) const;
  /// Has `add` visit ranges of terms, which start at multiples of `depth`.
  Values sumInRanges(int64_t depth, int64_t sums, TermLoops::AddRange add) const;
  /// Takes the place of all shared memory. `store` calls its argument for the sums that the thread
  /// has of `kHeldRows` rows, and those go through the epilogue.
  using Put = llvm::function_ref<void(Index row, Index column, mlir::Value sum)>;
  void finish(const Tile &tile, int64_t width, llvm::function_ref<void(Put)> store) const;

  /// For scalars and vectors alike.
  mlir::Value converted(mlir::Value value, mlir::Type element) const;
  mlir::Value addProduct(mlir::Value sum, mlir::Value one, mlir::Value other) const;
  mlir::Value zeroUnless(mlir::Value condition, mlir::Value value) const;

  Thread &thread;
  Emitter &emitter;
  const Access &left, &right;
  mlir::Type sumType;
  Axis batches, rows, columns, terms;
};

/// Each thread keeps 4x4 sums in registers.
Grid emitPlainTiles(const Contraction &contraction);
bool suitsTensorCores(const Contraction &contraction);
Grid emitTensorTiles(const Contraction &contraction);
/// For a packed weight.
Grid emitRowByRow(const Contraction &contraction);

} // namespace eddy::codegen::gpu
