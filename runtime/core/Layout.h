// Where a target puts the fields that generated code uses.
#pragma once

#include <stdint.h>

namespace eddy::runtime {

/// In bytes. The compiler reads the `eddy_layout` that was built for its target.
struct Layout {
  int64_t pointer;
  int64_t stateIterationsLeft, stateCancelled, stateArena, stateThreads, stateWeights;
  int64_t slot, slotOwner, slotData, slotRank, slotDims;
  int64_t context, model;
};

} // namespace eddy::runtime
