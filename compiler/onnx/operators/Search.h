#pragma once

#include "compiler/onnx/emit/Kernels.h"

namespace eddy::importer {

/// Where along `axis`, which is dropped, the maximum or minimum first or last occurs. A NaN counts
/// as the extreme, as it does in NumPy.
Tensor locateExtreme(const Tensor &x, int64_t axis, Combine extreme, bool wantsLast = false);

} // namespace eddy::importer
