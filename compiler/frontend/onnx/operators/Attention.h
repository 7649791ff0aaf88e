// The steps that all forms of attention share. Tensors are `[batch, heads, sequence, features]`,
// and scores are `[batch, key heads, group, queries, keys]`.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

namespace eddy::importer {

/// From `[batch, sequence, all features]`, and back.
Tensor splitHeads(const Tensor &x, int64_t heads, llvm::StringRef role);
Tensor joinHeads(const Tensor &x);

/// The unscaled scores, in the type that `q` is computed in. The query heads must be a multiple of
/// the key heads.
Tensor multiplyByKeys(const Tensor &q, const Tensor &k);
Tensor weighValues(const Tensor &weights, const Tensor &v, ElementType type);

/// Turns the first pairs of each head's features by the angles for its `[batch, position, pair]`.
/// The positions run along the axis `time` of `x`.
Tensor rotate(const Tensor &x, int64_t time, const Tensor &cosines, const Tensor &sines,
              bool isInterleaved);
/// The first `pairs` of the rows of `cache` at `positions`.
Tensor anglesAt(const Tensor &cache, const Tensor &positions, const Scalar &pairs);

} // namespace eddy::importer
