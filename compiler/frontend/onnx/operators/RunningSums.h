// Sums along a tensor's last axis that keep every partial result.
#pragma once

#include "compiler/frontend/onnx/emit/Kernels.h"

namespace eddy::importer {

/// Each element with all those before it on the last axis added to it.
inline Tensor runningSums(const Tensor &x) {
  int64_t axis = x.rank() - 1;
  return scatter(x, replaced(x.shape(), axis, max(x.size(axis) - 1, 0)), 0,
                 [&](Scalars i, const Destination &sums) {
                   Index next = replaced(i, axis, i[axis] + 1);
                   sums.store(next, sums.load(i) + sums.load(next));
                 });
}

} // namespace eddy::importer
