#include "passes/fusion/winograd/Convolution.h"

#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::winograd {
namespace {

/// The read behind `factor`, if it is of f32 or f16 weights as `pack-weights` leaves them.
nn::ExtractOp packedRead(const IterationSpace &space, Value factor) {
  if (auto widened = factor.getDefiningOp<arith::ExtFOp>())
    factor = widened.getIn();
  auto read = factor.getDefiningOp<nn::ExtractOp>();
  if (!read || !nn::constantOf(read.getSource()) || read.getIndices().size() != 5 ||
      !isa<Float32Type, Float16Type>(read.getType()))
    return {};
  ArrayRef<int64_t> shape = read.getSource().getType().getShape();
  auto dividesColumn = [&](auto op) {
    return op && op.getLhs() == space.indices().end()[-4] &&
           getConstantIntValue(op.getRhs()) == shape.back();
  };
  bool isPacked = dividesColumn(read.getIndices().front().getDefiningOp<arith::DivUIOp>()) &&
                  dividesColumn(read.getIndices().back().getDefiningOp<arith::RemUIOp>()) &&
                  llvm::equal(read.getIndices().slice(1, 3), space.indices().take_back(3)) &&
                  llvm::equal(shape.slice(1, 3), ArrayRef(space.extents).take_back(3),
                              [](int64_t size, const auto &extent) { return extent == size; });
  return isPacked ? read : nullptr;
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
  if (!product || !reduce.getType().getElementType().isF32() || reduce.getExtents().size() != 3 ||
      rank < 3)
    return std::nullopt;
  for (int side : {0, 1}) {
    auto pixel = product->getOperand(side).getDefiningOp<nn::ExtractOp>();
    nn::ExtractOp weight = packedRead(space, product->getOperand(1 - side));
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
