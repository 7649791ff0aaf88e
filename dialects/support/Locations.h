// Locations lead back to what the user wrote: an ONNX node, or a line of an .mlir file.
#pragma once

#include <mlir/IR/Operation.h>

#include <string>

namespace eddy {

/// Names each place that `op`, and what it holds, came from.
llvm::SmallVector<std::string> describeOrigins(mlir::Operation *op);

/// Names the first place that `loc` refers to.
std::string describe(mlir::Location loc);

/// The first word of a node's name, its operator, for use in a C identifier. Empty for a line.
std::string identifierFor(mlir::Location loc);

} // namespace eddy
