// The matrix product behind MatMul and its quantised and fused forms.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The type in which products of `type` are summed. Int16 and UInt8 stand for quantised values.
inline ElementType productType(ElementType type) {
  return type == ElementType::Int16 || type == ElementType::UInt8 ? ElementType::Int32
                                                                  : computeType(type);
}

/// As MatMul does, but the result has the `productType`.
Tensor multiplyMatrices(Tensor a, Tensor b);

} // namespace eddy::importer
