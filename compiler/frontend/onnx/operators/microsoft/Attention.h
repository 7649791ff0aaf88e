// What onnxruntime's forms of attention share. Tensors are by head, as in operators/Attention.h.
#pragma once

#include "compiler/frontend/onnx/operators/Attention.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

namespace eddy::importer::microsoft {

/// Changes the score at `[batch, head, query, key]`.
using Adjust = std::function<Scalar(const Scalar &score, Scalars index)>;

/// With the node's `scale`. The heads of the result are joined.
Tensor attend(const Node &node, const Tensor &q, const Tensor &k, const Tensor &v,
              const Adjust &adjust);

/// The optional input that is added to scores of this shape.
std::optional<Tensor> scoreBias(const Node &node, size_t input, Scalars shape);

/// Turns `x` by the rows of the caches that are the inputs from `cosines` on.
Tensor rotateByCache(const Node &node, const Tensor &x, size_t cosines, const Tensor &positions,
                     const Scalar &pairs, bool isInterleaved);

void refuseInputs(const Node &node, std::initializer_list<size_t> inputs, llvm::StringRef what);
void refuseFlags(const Node &node, Names names);
double realOr(const Node &node, llvm::StringRef name, double fallback);

OpSchema declareAttention(const std::string &name, Names inputs, Names outputs, Names integers);

} // namespace eddy::importer::microsoft
