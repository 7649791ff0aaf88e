#pragma once

#include "compiler/cpu/Emitter.h"
#include "compiler/cpu/Target.h"

namespace eddy::cpu {

/// The most rows in a register tile. Each needs a general register for its address.
inline constexpr int64_t kTileRows = 6;
/// The terms that one trip of the inner loop adds.
inline constexpr int64_t kUnrolledDepth = 4;

/// The panels that a tile of `rows` rows spans.
int64_t tilePanels(const Target &target, int64_t rows);

/// A product of a few rows with consecutive panels. Distances are in elements.
struct TileProduct {
  /// An array with the address of each row.
  Pointer rows;
  /// A row's terms are `runs` runs of `depth` elements, and start `start` after its address.
  Index start, runs, runStride, depth, depthStride;
  /// A panel holds `panelWidth` columns of one term after another.
  Pointer panels;
  Index panelCount, panelStride;
  /// 1 if the first half of one more panel follows, else 0.
  Index halfPanel;
  /// The results, row by row. If `resume` is not 0, the products are added to what is there.
  Pointer sums;
  int64_t sumStride = 0;
  Index resume;
  /// Memory to bring into the cache meanwhile, `aheadStep` further on for each trip.
  Pointer ahead;
  Index aheadStep;
};

/// Calls the function that multiplies `rows` rows, which all kernels of a module share, and
/// defines it if this is its first use.
void callMicrokernel(Emitter &emitter, const Target &target, int64_t rows, const TileProduct &tile);

} // namespace eddy::cpu
