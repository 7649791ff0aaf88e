// Sums and products along an axis that keep every partial result.
#pragma once

#include "compiler/frontend/onnx/emit/Kernels.h"

namespace eddy::importer {

/// While it lives, says whether running totals are worth more arithmetic if no element then waits
/// for its neighbour.
class ParallelScans {
public:
  explicit ParallelScans(bool areWanted);
  ParallelScans(const ParallelScans &) = delete;
  ParallelScans &operator=(const ParallelScans &) = delete;
  ~ParallelScans();

  static bool areWanted();

private:
  bool previous;
};

/// Each element of `x`, combined with all those before it along `axis`. `combine` is `Add` or
/// `Mul`.
Tensor runningTotals(Combine combine, const Tensor &x, int64_t axis);

inline Tensor runningSums(const Tensor &x) { return runningTotals(Combine::Add, x, x.rank() - 1); }

} // namespace eddy::importer
