// Exact products of quantised tensors, less their zero points. Integers give int32.
#pragma once

#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/onnx/emit/Quantised.h"

namespace eddy::importer {

inline bool isByte(ElementType type) {
  return type == ElementType::Int8 || type == ElementType::UInt8;
}

/// The codes less their zero points, as the int16 or float that a product takes.
Tensor centred(const Codes &codes);

/// As MatMul does. Zero points may differ between rows of `a` and between columns of `b`.
Tensor multiplyCodes(const Codes &a, const Codes &b);

/// As Conv does with the attributes of `node`. Zero points may differ between filters.
Tensor convolveCodes(const Node &node, const Codes &x, const Codes &w);

} // namespace eddy::importer
