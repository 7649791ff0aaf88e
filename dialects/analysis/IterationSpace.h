// The loops of a map, a reduction or a scatter, and how their bodies walk over tensors.
#pragma once

#include "dialects/nn/Build.h"

namespace eddy {

/// Where a size is not known, costs are estimated as if it were this.
inline constexpr double kTypicalSize = 61;

/// The loops that run one region of a map, a reduction or a scatter.
class IterationSpace {
public:
  explicit IterationSpace(mlir::Operation *op) : IterationSpace(op->getRegion(0)) {}
  explicit IterationSpace(mlir::Region &region);

  /// The iteration space that `op` is inside, if any.
  static std::optional<IterationSpace> around(mlir::Operation *op);

  mlir::Operation *op() const { return region->getParentOp(); }
  mlir::Block &body() const { return region->front(); }
  llvm::ArrayRef<mlir::BlockArgument> indices() const {
    return region->getArguments().take_front(extents.size());
  }
  /// The extents as values, created at the builder's position where need be.
  llvm::SmallVector<mlir::Value> createExtents(mlir::OpBuilder &builder) const;
  double estimateRuns() const;
  /// Scalar operations per run, with the slow ones counted several times.
  int64_t cost() const;

  llvm::SmallVector<nn::ExtractOp> reads() const;
  nn::Polynomials polynomialsOf(mlir::ValueRange values) const {
    return nn::polynomialsOf(values, region);
  }
  /// The positions that `at` takes in `tensor`, if they are linear in the indices.
  std::optional<nn::StridedAccess> accessOf(mlir::Value tensor, mlir::ValueRange at) const;
  std::optional<nn::StridedAccess> accessOf(nn::ExtractOp read) const {
    return accessOf(read.getSource(), read.getIndices());
  }
  /// Whether `index` is plainly within `size` on every run, whatever has been checked.
  bool staysBelow(mlir::Value index, const nn::Polynomial &size) const;
  bool staysInRange(nn::ExtractOp read) const;
  /// Computes a linear `index` anew, for other values of the iteration space's indices.
  mlir::Value rebuild(mlir::OpBuilder &builder, mlir::Value index,
                      mlir::ValueRange newIndices) const;

  /// The multiplication whose results this iteration space adds up, or null.
  mlir::Operation *summedProduct() const;
  /// The widening of its first factor, if that is a read of unsigned bytes, or null.
  mlir::arith::ExtUIOp unsignedFactor() const;
  /// The two reads of a sum of products, each of which may be widened. An unsigned one comes first,
  /// or else a constant one second.
  std::optional<std::pair<nn::ExtractOp, nn::ExtractOp>> asProduct() const;

  nn::Polynomials extents;

private:
  mlir::Region *region;
};

/// Moves the scalar work that does not depend on the indices of `op` in front of it.
void hoistInvariantScalars(mlir::Operation *op);

/// Moves the ops of a body to the builder's position, and returns the value that it yielded.
mlir::Value spliceBody(mlir::OpBuilder &builder, mlir::Region &body, mlir::ValueRange arguments);

/// Copies them instead, and returns the copy of `wanted`, or else of the value that it yielded.
mlir::Value cloneBody(mlir::OpBuilder &builder, mlir::Region &body, mlir::ValueRange arguments,
                      mlir::Value wanted = {});

/// Whether the fixed sizes of the pieces add up to those of the result. The dialect allows a
/// misfit, which may stand behind a check that fails.
bool piecesFit(nn::ConcatOp concat);

/// Whether each piece is one consecutive part of the result's memory.
bool joinsConsecutively(nn::ConcatOp concat);

/// The tensor that `tensor` is a view or a reshape of, or itself.
mlir::Value underlyingTensor(mlir::Value tensor);

} // namespace eddy
