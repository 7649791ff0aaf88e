// Winograd's method spreads the rounding errors of a tile's largest terms over all its results, and
// it is never exact. These checks leave it only the convolutions in which that cannot show.
#pragma once

#include "passes/fusion/winograd/Convolution.h"

namespace eddy::winograd {

/// Whether each filter weighs most of its window, with finite numbers that are not small integers.
bool hasOrdinaryWeights(const Convolution &convolution);

/// Emits a test of whether, in every tile, all windows hold finite pixels of about the same size.
/// `pixels` and `tiles` have the sizes of the result without its channels.
mlir::Value hasEvenTiles(mlir::ImplicitLocOpBuilder &builder, const Convolution &convolution,
                         mlir::ValueRange pixels, mlir::ValueRange tiles);

} // namespace eddy::winograd
