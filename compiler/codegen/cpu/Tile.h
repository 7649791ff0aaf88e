// The innermost loops of a matrix product, whose sums stay in registers.
#pragma once

#include "compiler/codegen/loops/Emitter.h"
#include "compiler/target/Target.h"

namespace eddy::codegen::cpu {

/// The most rows in a register tile. Each needs a general register for its address.
inline constexpr int64_t kTileRows = 6;
/// The terms that one trip of the inner loop adds.
inline constexpr int64_t kUnrolledDepth = 4;

/// The tiles that fit a processor's registers, for panels of `width` sums.
class TileShape {
public:
  TileShape(const Target &target, mlir::Type sumType, int64_t width);

  int64_t mostRows() const;
  /// The panels that a tile of `rows` rows spans.
  int64_t panels(int64_t rows) const;

private:
  int64_t sumRegisters, perPanel;
};

/// A row of `i32` is one of bytes that was *spread* for products of 16-bit pairs. It has the even
/// bytes of each group of four, and this many words further on the odd ones.
inline constexpr int64_t kSpreadGroups = 256;

/// Where the terms of a tile's sums lie. Distances are in elements.
struct Terms {
  /// A row's terms are `runs` runs, the first of which starts `start` after the row's address.
  Index start, runs, runStride;
  /// A run is `trips` times `kUnrolledDepth` terms and then `singles` more, `depthStride` apart.
  Index trips, singles, depthStride;
  /// A panel holds `width` columns of one term after another.
  Pointer panels;
  int64_t width = 0;
  Index panelStride;
  /// How many terms of each column lie side by side in a panel instead.
  int64_t group = 1;
  /// Where the marks of those groups start, from `panels` on. Zero if there are none.
  Index marks;
  /// Memory to bring into the cache meanwhile, `aheadStep` further on for each trip.
  Pointer ahead;
  Index aheadStep;

  void setRun(Index depth, Index stride);
};

/// Emits the innermost loops of a product, whose sums stay in registers. Factors that are narrower
/// than the sums are widened as they are loaded.
class TileEmitter {
public:
  TileEmitter(Emitter &emitter, const Target &target, llvm::ArrayRef<Pointer> rows,
              const Terms &terms, mlir::Type sumType);

  /// Adds to `sums`, which are whole registers, row by row, the products with the columns from
  /// `firstPanel` on. Prefetches from `ahead`, and returns the address that this reached.
  mlir::Value accumulate(Values &sums, Index firstPanel, mlir::Value ahead) const;

  const Lanes lanes;
  const int64_t width;

private:
  /// What the loops over terms carry.
  struct State {
    Index term;
    Pointer panel, ahead;
    Values sums;
  };

  /// In ByteTile.cpp.
  mlir::Value accumulateBytes(Values &sums, Pointer panel, Pointer ahead) const;
  void accumulateFields(Values &sums, Pointer panel, Pointer ahead) const;
  /// Where a register of the tile starts.
  Pointer columnsAt(Pointer panel, int64_t vector) const;
  State repeat(Index count, const State &initial, llvm::function_ref<void(State &)> body) const;
  void addRun(State &run) const;
  void addTerms(State &state, Index stride) const;
  mlir::Value loadFactor(Pointer from, Index stride) const;
  mlir::Value multiplyAdd(mlir::Value sum, mlir::Value factor, mlir::Value weights) const;
  mlir::Value widen(mlir::Value value, mlir::Type type) const;

  Emitter &emitter;
  const Target &target;
  llvm::SmallVector<Pointer> rows;
  Terms terms;
  mlir::Type sumType;
};

} // namespace eddy::codegen::cpu
