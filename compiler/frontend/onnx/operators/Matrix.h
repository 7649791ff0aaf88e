// The matrix product behind MatMul and its quantised and fused forms.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// The type in which products of `type` are summed. Int16 stands for quantised values.
inline ElementType productType(ElementType type) {
  return type == ElementType::Int16 ? ElementType::Int32 : computeType(type);
}

/// As MatMul does, but the result has the `productType`.
Tensor multiplyMatrices(Tensor a, Tensor b);

} // namespace eddy::importer
