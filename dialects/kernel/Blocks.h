// Writes the encoding of weights that are quantised in blocks.
#pragma once

#include "dialects/kernel/Ops.h"

namespace eddy::kernel {

/// Where the parts of a `[columns, terms]` weight come from. Columns count on through its batch.
/// Codes and zero points are unsigned.
struct QuantisedColumns {
  /// The codes of one group, from the lowest bits up.
  llvm::function_ref<uint32_t(int64_t column, int64_t group)> codes;
  llvm::function_ref<float(int64_t column, int64_t block)> scale, zeroPoint;
};

/// `shape` is `[batch..., columns, terms]`, and its terms are whole blocks.
mlir::TypedAttr encodeBlocks(EncodingAttr encoding, llvm::ArrayRef<int64_t> shape,
                             const QuantisedColumns &weight);

} // namespace eddy::kernel
