// Helpers that create nn ops, folding as they go.
#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/nn/Polynomial.h"

namespace eddy::nn {

using BodyBuilder = llvm::function_ref<mlir::Value(mlir::ValueRange indices)>;

/// A size that the type or the producer states, or null.
mlir::OpFoldResult knownSize(mlir::Value tensor, int64_t axis);

mlir::Value createIndex(mlir::OpBuilder &builder, mlir::Location loc, int64_t value);
mlir::Value createDim(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value tensor,
                      int64_t axis);
llvm::SmallVector<mlir::Value> createDims(mlir::OpBuilder &builder, mlir::Location loc,
                                          mlir::Value tensor);

/// A result's type, in which every constant size is fixed, and the sizes that an op must list.
struct Shape {
  Shape(mlir::ValueRange sizes, mlir::Type element);
  mlir::RankedTensorType type;
  llvm::SmallVector<mlir::Value> dynamicSizes;
};

/// Reads an element, through a view if `tensor` is one.
mlir::Value createExtract(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value tensor,
                          mlir::ValueRange indices);

/// The sizes of `tensor` along the axes that `type` leaves dynamic.
llvm::SmallVector<mlir::Value> createDynamicSizes(mlir::OpBuilder &builder, mlir::Location loc,
                                                  mlir::Value tensor, mlir::Type type);

/// Gives `tensor` a type that differs only in which sizes are fixed.
mlir::Value createCast(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value tensor,
                       mlir::Type type);

// These take every size of the result. `body` is called with the builder inside the new op.
mlir::Value createView(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value source,
                       mlir::AffineMap map, mlir::ValueRange symbols, mlir::ValueRange sizes);
mlir::Value createReshape(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value source,
                          mlir::ValueRange sizes);
mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange sizes,
                        mlir::Type element);
MapOp createMap(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange sizes,
                mlir::Type element, BodyBuilder body);
ReduceOp createReduce(mlir::OpBuilder &builder, mlir::Location loc, Combiner combiner,
                      mlir::ValueRange sizes, mlir::ValueRange extents, mlir::Type element,
                      BodyBuilder body);
ScatterOp createScatter(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value destination,
                        mlir::ValueRange extents, int64_t independent,
                        llvm::function_ref<void(mlir::ValueRange indices)> body);

/// Adds an epilogue, whose `body` is given the indices and then the combined value. The result gets
/// the elements that it gives.
void addEpilogue(mlir::OpBuilder &builder, ReduceOp reduce, BodyBuilder body);

/// Where a view's elements lie in its source.
StridedAccess accessOf(ViewOp view);

/// The value of a view of a constant, or null.
mlir::TypedAttr evaluate(ViewOp view, mlir::TypedAttr source);

} // namespace eddy::nn
