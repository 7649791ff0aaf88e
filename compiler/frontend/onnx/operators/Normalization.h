// Softmax and its kin, for other operators to use.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The sorted `axes` count as one.
Tensor softmax(const Tensor &x, const Axes &axes);
Tensor logSoftmax(const Tensor &x, const Axes &axes);

/// As `softmax`, but a row in which every element is -infinity gives zeros instead of NaN.
Tensor maskedSoftmax(const Tensor &x, const Axes &axes);

} // namespace eddy::importer
