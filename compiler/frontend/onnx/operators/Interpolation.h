// What the operators that sample between elements share.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// Keys' cubic kernel with the parameter `a`, at a distance that is not negative.
Scalar cubicWeight(const Scalar &distance, double a);

/// An `[N, C, spatial...]` tensor as a matrix with one row for each pixel of each image. The
/// channels of a sample at any position are then one vector load.
Tensor pixelRows(const Tensor &x);

} // namespace eddy::importer
