// What actors cost, and which of them can run on a thread of their own.
#pragma once

#include "dialects/plan/Ops.h"

namespace eddy::plan {

/// With less work than this, neither the time nor the memory of some steps is worth scheduling.
inline constexpr int64_t kHeavyWork = kParallelWork / 4;
/// Costs are cut off here, so that their sums cannot overflow.
inline constexpr int64_t kMostWork = int64_t{1} << 40;

/// The work of a step. If that is open, it is the most at which a launch stays on one thread.
int64_t estimateWork(mlir::Operation &step);

/// Whether the calling thread can do the steps that are not launches ahead of all the launches, and
/// their scalar arithmetic ahead of all their memory.
bool canFork(KernelOp actor);

} // namespace eddy::plan
