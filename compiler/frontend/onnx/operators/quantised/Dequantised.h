// Operators whose inputs come from DequantizeLinear work on the codes, and scale afterwards. Each
// of these gives nothing where the floats serve better.
#pragma once

#include "compiler/frontend/onnx/Node.h"

namespace eddy::importer {

std::optional<Tensor> multiplyDequantised(const Tensor &a, const Tensor &b);
std::optional<Tensor> convolveDequantised(const Node &node, const Tensor &x, const Tensor &w);

/// A weight as small integers, and a list of one scale, or of one for each position along `axis`.
struct Factored {
  static std::optional<Factored> of(const Tensor &w, int64_t axis);

  Tensor integers, scales;
};

/// Reads the elements of a weight from its codes. Null for any other tensor.
std::function<Scalar(Scalars)> readerOfCodes(const Tensor &table);

} // namespace eddy::importer
