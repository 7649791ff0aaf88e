// Tensors made of the elements of others. Only `broadcastTo` checks its arguments.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// How a view finds its index along one axis of its source: `start + step * index[axis]`, or just
/// `start` if there is no axis.
struct AxisSource {
  std::optional<int64_t> axis;
  Scalar start = 0;
  Scalar step = 1;
};

/// `sources` has an entry for each axis of `source`.
Tensor view(const Tensor &source, Scalars shape, llvm::ArrayRef<AxisSource> sources);

/// `length` positions along `axis`, `step` apart.
Tensor slice(const Tensor &source, int64_t axis, const Scalar &start, const Scalar &length,
             const Scalar &step = 1);
/// One position along `axis`, without that axis.
Tensor take(const Tensor &source, int64_t axis, const Scalar &position);
Tensor reverse(const Tensor &source, int64_t axis);
/// Axis `i` of the result is axis `permutation[i]` of the source.
Tensor transpose(const Tensor &source, llvm::ArrayRef<int64_t> permutation);
Tensor moveAxis(const Tensor &source, int64_t from, int64_t to);
Tensor unsqueeze(const Tensor &source, int64_t axis);

/// For a shape that `broadcastShapes` gave.
Tensor stretch(const Tensor &source, Scalars shape);
/// Checks that the source broadcasts to `shape`, which does not broadcast in turn.
Tensor broadcastTo(const Tensor &source, Scalars shape);

Tensor reshape(const Tensor &source, Scalars shape);
/// The pieces must have the same sizes along the other axes.
Tensor concat(llvm::ArrayRef<Tensor> pieces, int64_t axis);

} // namespace eddy::importer
