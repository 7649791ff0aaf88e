// What the operators that sample between elements share.
#pragma once

#include "compiler/onnx/emit/Tensor.h"

namespace eddy::importer {

/// Keys' cubic kernel with the parameter `a`, at a distance that is not negative.
Scalar cubicWeight(const Scalar &distance, double a);

/// A sum like `reduce`'s. A few terms are written out, so that the result can fuse with its
/// readers.
Tensor sumOfFew(Scalars shape, Scalars extents, ElementType type,
                llvm::function_ref<Scalar(Scalars index, Scalars inner)> term);

/// An `[N, C, spatial...]` tensor as a matrix with one row for each pixel of each image. The
/// channels of a sample at any position are then one vector load.
Tensor pixelRows(const Tensor &x);

} // namespace eddy::importer
