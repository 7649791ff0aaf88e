// The nn dialect, which Ops.td defines.
#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace eddy::nn {

// What the op definitions refer to.
mlir::LogicalResult verifySizeCount(mlir::Operation *op);
llvm::SmallVector<mlir::Type> elementTypes(mlir::Type tensor);
mlir::Type sequenceOf(mlir::Type tensor);

} // namespace eddy::nn

#include "dialects/nn/Dialect.h.inc"
#include "dialects/nn/Enums.h.inc"
#include "dialects/nn/Interfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/nn/Types.h.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"

namespace eddy::nn {

/// Whether the combiner gives the index of a term, rather than a value.
inline bool locates(Combiner combiner) {
  return combiner == Combiner::ArgMax || combiner == Combiner::ArgMin;
}

/// Reports, at `op`, terms of a type or along so many `axes` that `combiner` cannot take.
mlir::LogicalResult verifyTerms(mlir::Operation *op, Combiner combiner, mlir::Type type,
                                size_t axes);

/// Back ends keep the queries and the sums of an attention on the stack, so its features and its
/// columns together are at most this many.
inline constexpr int64_t kMostAttentionFeatures = 320;

/// Checks the sizes and the five regions of an attention, whose epilogue may yield nothing.
mlir::LogicalResult verifyAttention(mlir::Operation *op, llvm::ArrayRef<int64_t> shape,
                                    uint64_t batch, uint64_t features, mlir::TypeRange result);

} // namespace eddy::nn
