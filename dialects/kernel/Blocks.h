// Weights that are quantised in blocks: writing their encoding, and reading one element of it.
#pragma once

#include "dialects/kernel/Ops.h"

namespace eddy::kernel {

/// A `[columns, terms]` weight whose columns lie one after another. Codes and zero points are
/// unsigned, and fill bytes from the lowest bits up.
struct QuantisedColumns {
  int64_t columns, terms, bits, block;
  llvm::ArrayRef<char> codes;
  /// One for each block of each column.
  mlir::TypedAttr scales;
  /// Each column's start on a byte. If there are none, they are all in the middle of the range.
  llvm::ArrayRef<char> zeroPoints;
};

/// The terms must be whole blocks.
std::pair<EncodingAttr, mlir::TypedAttr> encodeBlocks(const QuantisedColumns &weight);

/// Emits the scalar code for one element, which is slow but serves every reader and device.
mlir::Value decodeElement(mlir::ImplicitLocOpBuilder &builder, DecodeOp weight, mlir::Value column,
                          mlir::Value term);

} // namespace eddy::kernel
