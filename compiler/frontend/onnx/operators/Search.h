#pragma once

#include "compiler/frontend/onnx/emit/Kernels.h"

namespace eddy::importer {

/// Where along `axis`, which is dropped, the maximum or minimum first or last occurs. A NaN counts
/// as the extreme, as it does in NumPy.
Tensor locateExtreme(const Tensor &x, int64_t axis, Combine extreme, bool wantsLast = false);

/// The `k` largest or smallest along an axis, and their positions. Ties keep their order.
llvm::SmallVector<Tensor, 2> topK(const Tensor &x, int64_t axis, const Scalar &k,
                                  bool wantsLargest);

} // namespace eddy::importer
