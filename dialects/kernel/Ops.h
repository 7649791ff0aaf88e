// The kernel dialect, which Ops.td defines.
#pragma once

#include "dialects/nn/Ops.h"

namespace eddy::kernel {

// What the op definitions refer to.
mlir::Type viewOf(mlir::Type buffer);

} // namespace eddy::kernel

#include "dialects/kernel/Dialect.h.inc"
#include "dialects/kernel/Interfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/Types.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/Attributes.h.inc"

#define GET_OP_CLASSES
#include "dialects/kernel/Ops.h.inc"

namespace eddy::kernel {

/// The attribute of a kernel that can be split between threads.
inline constexpr llvm::StringLiteral kParallel = "parallel";
/// The attribute of a kernel's f32 buffer whose elements are stored as f16.
inline constexpr llvm::StringLiteral kHalved = "kernel.halved";
/// Back ends may unroll a window, so it has at most this many terms.
inline constexpr int64_t kMostWindowTerms = 25;

/// The panel of weights in blocks, which is whole registers on every processor.
inline constexpr int64_t kBlockPanel = 32;

/// Whether a contraction can have sums of this type.
inline bool isSumType(mlir::Type type) {
  return type.isF32() || type.isF64() || type.isInteger(32);
}

/// The one form of the function `kernel`. Reports an error and returns null if there is not one.
Form formOf(mlir::Operation *kernel);

} // namespace eddy::kernel
