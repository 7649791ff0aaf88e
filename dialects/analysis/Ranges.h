// The intervals that integers lie in. Each user keeps its own record of them.
#pragma once

#include <mlir/Interfaces/InferIntRangeInterface.h>

namespace eddy {

/// What an integer's definition alone says: one value for a constant, and any for the rest.
mlir::ConstantIntRanges evidentRange(mlir::Value integer);

/// The range of the first result of `op`, if it is integer arithmetic.
std::optional<mlir::ConstantIntRanges>
inferRange(mlir::Operation *op, llvm::function_ref<mlir::ConstantIntRanges(mlir::Value)> rangeOf);

} // namespace eddy
