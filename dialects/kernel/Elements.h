// Reads single elements of an encoded weight, which is slow but serves every reader and device.
#pragma once

#include "dialects/kernel/Ops.h"

namespace eddy::kernel {

/// Emits the scalar code for the element at `[batch..., column, term]`.
mlir::Value decodeElement(mlir::ImplicitLocOpBuilder &builder, EncodingAttr encoding,
                          mlir::Value stored, mlir::ValueRange indices);

} // namespace eddy::kernel
