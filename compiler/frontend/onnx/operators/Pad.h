// Padding, for the operators that slide windows.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// `x` with `value` added before and after each axis. No amount may be negative.
Tensor padWithConstant(const Tensor &x, Scalars before, Scalars after, const Scalar &value);

} // namespace eddy::importer
