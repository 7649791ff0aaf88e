// Tensors of small numbers that stand for floats.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

// A tensor of scales or of zero points has the rank of its codes, and the size 1 along each axis
// on which it does not depend. So it can be read at any index of the codes.

struct Codes {
  Tensor values, zeroPoints;

  /// The value less its zero point.
  Scalar centred(Scalars index, ElementType type) const {
    return values(index).to(type) - zeroPoints(index).to(type);
  }
};

struct Quantised {
  Codes codes;
  Tensor scales;
  /// So many neighbours along this axis share a scale and a zero point.
  int64_t block = 1, blockAxis = 0;

  Index parameterIndex(Scalars index) const {
    return block == 1 ? Index(index) : replaced(index, blockAxis, index[blockAxis] / block);
  }
  /// As a float.
  Scalar operator()(Scalars index) const;
  /// Whether the scale and the zero point depend on no axis, or on none but this one.
  bool variesOnlyAlong(std::optional<int64_t> axis) const;
  /// Other codes with the same single scale and zero point.
  Quantised with(const Tensor &values) const;
};

/// The result remembers its source.
Tensor dequantise(const Quantised &source, ElementType type);

} // namespace eddy::importer
