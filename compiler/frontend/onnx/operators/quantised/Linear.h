// Linear quantisation, for other operators to use.
#pragma once

#include "compiler/frontend/onnx/emit/Quantised.h"
#include "compiler/frontend/onnx/operators/Registry.h"

namespace eddy::importer {

/// From a value that has been divided by its scale. NaN gives the lowest integer.
Scalar quantise(const Scalar &scaled, const Scalar &zeroPoint, ElementType type,
                bool saturates = true);

/// To unsigned bytes, with the one scale and zero point that span `x` and 0.
Quantised quantiseDynamically(const Tensor &x);

/// The scales or zero points for codes of this shape. The input has one value, or one for each
/// position along `axis`, or broadcasts to the shape. It is zero if the node does not have it.
Tensor parameter(const Node &node, size_t input, Scalars shape, int64_t axis);

Codes codesOf(const Node &node, size_t input, size_t zeroPointInput, int64_t axis);

void addIntegerLayers(Registry &registry);

} // namespace eddy::importer
