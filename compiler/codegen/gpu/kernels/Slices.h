// Brings the factors of a product to shared memory for the tensor cores, some terms at a time.
#pragma once

#include "compiler/codegen/gpu/kernels/Products.h"

namespace eddy::codegen::gpu {

/// A *stage* holds a slice of each factor. The left one has a line for each row of the tile. The
/// right one has a line for each term, or for each group of four bytes. Lines are padded, so that
/// the threads of a warp read different banks.
class Slices : Contraction {
public:
  static constexpr int64_t kColumns = 128;
  /// Of a row's terms.
  static constexpr int64_t kRowBytes = 64;

  Slices(const Contraction &contraction, int64_t height, mlir::Type leftType, mlir::Type rightType);

  /// Chunks that are in registers, and where they go.
  using Fetched = llvm::SmallVector<std::pair<mlir::Value, Pointer>>;
  /// Starts to fill a stage. Beyond the last term both factors are zero.
  Fetched fetch(const Tile &tile, Index firstTerm, Index stage) const;
  void store(const Fetched &chunks) const;
  /// Waits for the whole block to have stored all but its latest `pending` fetches.
  void wait(int64_t pending) const;

  /// To bytes.
  Pointer leftLine(Index stage, Index row) const;
  /// To units: the elements, or the groups of bytes.
  Pointer rightLine(Index stage, Index line) const;

  const int64_t height;
  const mlir::Type leftType, rightType, unitType;
  /// The terms in a slice, and in a line of the right one.
  const int64_t depth, lineTerms;
  const int64_t rightPitch, stageBytes, stages;

private:
  void fetchLeft(const Indices &row, Index term, Pointer to, Fetched &fetched) const;
  void fetchRight(const Indices &origin, Index column, Index term, Pointer to,
                  Fetched &fetched) const;
  /// `count` elements, whose points and terms `at` gives.
  mlir::Value gather(const Access &factor, mlir::Type type, int64_t count,
                     llvm::function_ref<std::pair<Indices, Index>(int64_t)> at) const;
  void copyLater(Pointer to, Pointer from, Index term) const;
  bool copiesLater() const { return thread.options.uses(Technique::AsyncCopies); }
  mlir::Value hasAlignedRows() const;

  Pointer memory;
};

} // namespace eddy::codegen::gpu
