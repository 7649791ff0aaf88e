// The part of a window in which no bounds check is needed.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"

namespace eddy::codegen::cpu {

/// A body away from the borders of its input, where its bounds checks pass.
struct Interior {
  /// Computes `conditions`, without touching memory.
  Body checks;
  Values conditions;
  /// The same as the original wherever all conditions hold.
  Body body;
};

/// Takes out the `scf.if` ops that depend only on indices other than that of `dim`.
Interior findInterior(const Body &body, size_t dim);

} // namespace eddy::codegen::cpu
