// The elements of a weight, for expansions that choose or encode by them.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// A constant, or a fixed view of one. Any index will do along an axis of size 1.
class Known {
public:
  static std::optional<Known> of(const Tensor &tensor);

  /// Of a matrix of numbers.
  float operator()(int64_t row, int64_t column) const { return at(positionOf(row, column)); }
  /// Of a matrix of bytes.
  uint8_t byte(int64_t row, int64_t column) const {
    return static_cast<uint8_t>(bytes[positionOf(row, column)]);
  }

  bool isAll(float value) const;
  /// Whether each element of a matrix, less its centre, lies within these bounds.
  bool staysNear(const Known &centres, float below, float above) const;

private:
  int64_t positionOf(int64_t row, int64_t column) const {
    return offset + row * strides[0] + column * strides[1];
  }
  float at(int64_t position) const;

  mlir::TypedAttr constant;
  const char *bytes = nullptr;
  ElementType type = ElementType::Float;
  int64_t offset = 0;
  llvm::SmallVector<int64_t> shape, strides;
};

} // namespace eddy::importer
