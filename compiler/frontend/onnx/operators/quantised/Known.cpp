#include "compiler/frontend/onnx/operators/quantised/Known.h"

#include "dialects/nn/Build.h"
#include "dialects/nn/Constants.h"
#include "dialects/support/MappedFiles.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

namespace eddy::importer {

std::optional<Known> Known::of(const Tensor &tensor) {
  Known known;
  auto view = tensor.value().getDefiningOp<nn::ViewOp>();
  known.constant = nn::constantOf(view ? view.getSource() : tensor.value());
  std::optional<llvm::SmallVector<int64_t>> shape = constantsOf(tensor.shape());
  if (!known.constant || !shape || llvm::is_contained(*shape, 0) || isMinifloat(tensor.type()))
    return std::nullopt;
  known.shape = *shape;
  known.strides = mlir::computeStrides(*shape);
  if (view) {
    std::optional<llvm::SmallVector<int64_t>> layout = nn::accessOf(view).asConstants();
    if (!layout)
      return std::nullopt;
    known.offset = layout->pop_back_val();
    known.strides = *layout;
  }
  int64_t count = mlir::cast<mlir::ShapedType>(known.constant.getType()).getNumElements();
  if (!nn::staysWithin(count, known.shape, known.strides, known.offset))
    return std::nullopt;
  for (auto [size, stride] : llvm::zip_equal(known.shape, known.strides))
    stride = size == 1 ? 0 : stride;
  known.bytes = nn::constantBytes(known.constant).data();
  known.type = tensor.storage();
  return known;
}

float Known::at(int64_t position) const {
  if (byteWidth(type) == 1)
    return isSignedInteger(type) ? static_cast<float>(static_cast<int8_t>(bytes[position]))
                                 : static_cast<float>(static_cast<uint8_t>(bytes[position]));
  if (!isFloat(type))
    return static_cast<float>(
        mlir::cast<mlir::IntegerAttr>(nn::constantElement(constant, position)).getInt());
  if (type != ElementType::Float)
    return static_cast<float>(
        mlir::cast<mlir::FloatAttr>(nn::constantElement(constant, position)).getValueAsDouble());
  float value = 0;
  std::memcpy(&value, bytes + position * sizeof value, sizeof value);
  return value;
}

bool Known::isAll(float value) const {
  bool holds = true;
  nn::forEachStrided(shape, strides, offset,
                     [&](int64_t, int64_t from) { holds &= at(from) == value; });
  return holds;
}

bool Known::staysNear(const Known &centres, float below, float above) const {
  for (int64_t row : llvm::seq(shape[0])) {
    for (int64_t column : llvm::seq(shape[1]))
      if (float distance = (*this)(row, column) - centres(row, column);
          distance < below || distance > above)
        return false;
    releasePagesAfter(shape[1]);
  }
  return true;
}

} // namespace eddy::importer
