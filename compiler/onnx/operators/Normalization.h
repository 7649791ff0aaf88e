#pragma once

#include "compiler/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The sorted `axes` count as one.
Tensor softmax(const Tensor &x, const Axes &axes);
Tensor logSoftmax(const Tensor &x, const Axes &axes);

} // namespace eddy::importer
