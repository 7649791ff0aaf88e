// TopK and NonZero, for other operators to use.
#pragma once

#include "compiler/frontend/onnx/emit/Kernels.h"

namespace eddy::importer {

/// The `k` largest or smallest along an axis, and their positions. Ties keep their order.
llvm::SmallVector<Tensor, 2> topK(const Tensor &x, int64_t axis, const Scalar &k,
                                  bool wantsLargest);

/// The indices of the elements that are not zero, one in each column.
Tensor locateNonZero(const Tensor &x);

} // namespace eddy::importer
