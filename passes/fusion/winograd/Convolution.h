// A 3x3 convolution with packed weights, as Winograd's method needs to see it.
#pragma once

#include "dialects/nn/Build.h"

namespace eddy::winograd {

/// A tile of results has this side, and reads a patch of pixels with that one.
inline constexpr int64_t kTaps = 3, kTile = 4, kPatch = kTile + kTaps - 1;

/// A reduction over one axis of channels and two of taps, each of which slides with an axis of the
/// result. Axes are positions among the indices of its body.
struct Convolution {
  static std::optional<Convolution> match(nn::ReduceOp reduce);

  llvm::ArrayRef<int64_t> shape() const {
    return llvm::cast<mlir::ShapedType>(op->getResult(0).getType()).getShape();
  }
  int64_t size(int side) const { return shape()[spatial[side]]; }
  int64_t tiles(int side) const { return llvm::divideCeilSigned(size(side), kTile); }
  /// `pixels`, which has a value for each axis of the result but the last, with these two sides.
  llvm::SmallVector<mlir::Value> withSides(mlir::ValueRange pixels, mlir::Value rows,
                                           mlir::Value columns) const;
  /// The input that the first tap of the result's `pixel` reads.
  mlir::Value readImage(mlir::OpBuilder &builder, mlir::ValueRange pixel, mlir::Value input) const;
  /// The axis of the packed weights, [panel, terms..., lane], that follows an axis of the terms.
  int64_t weightAxis(int64_t axis) const { return axis - std::ssize(shape()) + 1; }
  llvm::ArrayRef<int64_t> weightShape() const { return weights.getType().getShape(); }

  nn::ReduceOp op;
  nn::ExtractOp image;
  mlir::TypedValue<mlir::RankedTensorType> weights;
  llvm::SmallVector<int64_t, 2> spatial, taps;
  int64_t channel = 0, channels = 0;
};

} // namespace eddy::winograd
