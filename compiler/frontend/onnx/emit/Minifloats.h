// Conversions of the floats of 8 bits and fewer, as arithmetic on bits that vectorises.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

/// What ONNX's Cast lets a model choose. The defaults leave each value of a type as it is.
struct Narrowing {
  enum class Rounding : uint8_t { Up, Nearest, Down };

  /// Whether what is out of range becomes the nearest finite value, rather than NaN or infinity.
  bool saturates = false;
  /// Only for float8e8m0. The other types round to the nearest, and ties to even.
  Rounding rounding = Rounding::Up;
};

Scalar toMinifloat(const Scalar &number, ElementType type, Narrowing how = {});
/// Gives a float, which is exact.
Scalar fromMinifloat(const Scalar &minifloat);

} // namespace eddy::importer
