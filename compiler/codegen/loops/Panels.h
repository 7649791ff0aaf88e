// The layout of packed weights.
#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace eddy::codegen {

/// How a back end wants its weights packed.
struct PanelFormat {
  /// The width of a panel: its columns times the bits of one sum.
  int64_t bits;
  /// Whether two terms of 16-bit integers may lie side by side.
  bool pairs;
};

/// Whether `generic` sums, in f32, f64 or i32, the products of its two inputs, which it may widen.
bool sumsProducts(mlir::linalg::GenericOp generic);

/// Whether `generic` multiplies by a second input that is packed in this format.
bool isPackedProduct(mlir::linalg::GenericOp generic, PanelFormat format);

/// Makes the body load for itself the inputs whose maps divide an index. It is slow but general.
void loadDividedInputs(mlir::linalg::GenericOp generic);

} // namespace eddy::codegen
