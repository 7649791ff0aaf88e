// The dialects that the compiler and `eddy-opt` load.
#pragma once

#include <mlir/IR/DialectRegistry.h>

namespace eddy {

/// Every dialect that a stage reads or writes.
mlir::DialectRegistry allDialects();

} // namespace eddy
