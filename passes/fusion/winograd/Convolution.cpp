#include "passes/fusion/winograd/Convolution.h"

#include "dialects/analysis/IterationSpace.h"
#include "dialects/kernel/Ops.h"
#include "dialects/nn/Constants.h"

using namespace mlir;

namespace eddy::winograd {
namespace {

/// What `factor` is an element of, if that is a packed constant without batches.
kernel::DecodeOp weightsBehind(Value factor) {
  if (auto widened = factor.getDefiningOp<arith::ExtFOp>())
    factor = widened.getIn();
  auto read = factor.getDefiningOp<nn::ExtractOp>();
  auto weights = read ? read.getSource().getDefiningOp<kernel::DecodeOp>() : nullptr;
  return weights && nn::constantOf(weights.getSource()) && !weights.getEncoding().getBlock() &&
                 weights.getTerms() + 1 == read.getIndices().size() &&
                 isa<Float32Type, Float16Type>(read.getType())
             ? weights
             : nullptr;
}

/// Finds the axis of the result along which the image moves as it does along `tap`.
bool pairWithSpatialAxis(Convolution &found, const nn::StridedAccess &image, int64_t tap) {
  for (auto [axis, size] : llvm::enumerate(found.shape().drop_back())) {
    if (image.strides[axis] == image.strides[tap] && ShapedType::isStatic(size) &&
        !llvm::is_contained(found.spatial, axis)) {
      found.spatial.push_back(static_cast<int64_t>(axis));
      found.taps.push_back(tap);
      return true;
    }
  }
  return false;
}

} // namespace

std::optional<Convolution> Convolution::match(nn::ReduceOp reduce) {
  IterationSpace space(reduce);
  Operation *product = space.summedProduct();
  int64_t rank = reduce.getType().getRank();
  if (!product || !reduce.getType().getElementType().isF32() || !reduce.getCombinedType().isF32() ||
      reduce.getExtents().size() != 3 || rank < 3)
    return std::nullopt;
  for (int side : {0, 1}) {
    auto pixel = product->getOperand(side).getDefiningOp<nn::ExtractOp>();
    kernel::DecodeOp weight = weightsBehind(product->getOperand(1 - side));
    std::optional<nn::StridedAccess> image = pixel ? space.accessOf(pixel) : std::nullopt;
    if (!weight || !image || pixel->getBlock() != &space.body() || image->strides[rank - 1] != 0)
      continue;
    Convolution found{reduce, pixel, weight.getSource()};
    for (int64_t axis : llvm::seq(rank, rank + 3)) {
      int64_t extent = found.weightShape()[found.weightAxis(axis)];
      if (extent != kTaps || !pairWithSpatialAxis(found, *image, axis))
        std::tie(found.channel, found.channels) = std::pair(axis, extent);
    }
    if (found.taps.size() == 2)
      return found;
  }
  return std::nullopt;
}

SmallVector<Value> Convolution::withSides(ValueRange pixels, Value rows, Value columns) const {
  SmallVector<Value> changed(pixels);
  changed[spatial[0]] = rows;
  changed[spatial[1]] = columns;
  return changed;
}

Value Convolution::readImage(OpBuilder &builder, ValueRange pixel, Value input) const {
  Region &body = op->getRegion(0);
  SmallVector<Value> at(pixel);
  at.resize(body.getNumArguments(), nn::createIndex(builder, op->getLoc(), 0));
  at[channel] = input;
  return cloneBody(builder, body, at, image->getResult(0));
}

} // namespace eddy::winograd
