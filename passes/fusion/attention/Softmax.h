// Recognises a softmax in the formula of its elements.
#pragma once

#include "dialects/nn/Ops.h"

namespace eddy {

/// `exp(score - peak) / total`, where the peak and the total are elements of reductions.
struct Softmax {
  /// Which rows give zeros, where the plain formula gives NaN.
  enum class Zeroes : uint8_t {
    None,
    Hidden, ///< those whose scores are all minus infinity
    All
  };

  static std::optional<Softmax> match(mlir::Value weight);

  /// The mean, from the weighed sum and the total of the weights.
  mlir::Value divide(mlir::ImplicitLocOpBuilder &builder, mlir::Value sum, mlir::Value by) const;

  mlir::Value score, exponential;
  nn::ExtractOp peak, total;
  Zeroes zeroes = Zeroes::None;
};

} // namespace eddy
