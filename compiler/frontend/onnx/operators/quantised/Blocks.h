// Weights whose codes stay at their own size, in the encoding that products read.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"
#include "dialects/kernel/Blocks.h"

namespace eddy::importer {

struct BlockFormat {
  int64_t bits, block;
  /// Int8 or Float, unless they all lie in the middle of the codes' range.
  std::optional<ElementType> zeroPoints;
  /// What each code stands for, if not for itself.
  llvm::ArrayRef<float> levels;
  bool mayRoundRows = false;
};

/// The block for columns that have one scale each, which is then repeated for each block.
int64_t blockForWholeColumns(int64_t terms, int64_t bits);

/// The floats of `[batch..., columns, terms]`, with the last two axes padded to whole panels and
/// blocks.
Tensor encodeWeight(const BlockFormat &format, llvm::SmallVector<int64_t> shape,
                    const kernel::QuantisedColumns &weight);

/// Multiplies the last axis of `a` by the first `columns` of such a weight, at the index `batch`.
Tensor multiplyByColumns(const Tensor &a, const Tensor &weight, const Scalar &columns,
                         Scalars batch = {});

} // namespace eddy::importer
