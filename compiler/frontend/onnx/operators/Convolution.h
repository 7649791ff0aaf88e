// The convolution behind Conv and its quantised and fused forms.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

/// As Conv does with the attributes of `node`, but the result has the `productType`.
Tensor convolve(const Node &node, const Tensor &x, Tensor w, std::optional<Tensor> bias);

} // namespace eddy::importer
