#include "tools/eddyc/data/Elements.h"

#include "runtime/core/ElementTypes.h"
#include "tools/eddyc/data/Values.h"

#include <fmt/format.h>
#include <llvm/ADT/APFloat.h>

#include <numeric>

namespace eddy::cli {
namespace {

using llvm::APFloat;

const llvm::fltSemantics *floatFormat(int32_t type) {
  switch (type) {
  case EDDY_FLOAT64:
    return &APFloat::IEEEdouble();
  case EDDY_FLOAT32:
    return &APFloat::IEEEsingle();
  case EDDY_FLOAT16:
    return &APFloat::IEEEhalf();
  case EDDY_BFLOAT16:
    return &APFloat::BFloat();
  case EDDY_FLOAT8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case EDDY_FLOAT8E4M3FNUZ:
    return &APFloat::Float8E4M3FNUZ();
  case EDDY_FLOAT8E5M2:
    return &APFloat::Float8E5M2();
  case EDDY_FLOAT8E8M0:
    return &APFloat::Float8E8M0FNU();
  case EDDY_FLOAT8E5M2FNUZ:
    return &APFloat::Float8E5M2FNUZ();
  case EDDY_FLOAT4E2M1:
    return &APFloat::Float4E2M1FN();
  default:
    return nullptr;
  }
}

bool isSigned(int32_t type) {
  return llvm::is_contained({EDDY_INT2, EDDY_INT4, EDDY_INT8, EDDY_INT16, EDDY_INT32, EDDY_INT64},
                            type);
}

unsigned widthOf(int32_t type) { return runtime::elementType(type).bits; }

int64_t signedElement(const eddy_value &tensor, int64_t index) {
  return llvm::SignExtend64(elementBits(tensor, index), widthOf(tensor.type));
}

} // namespace

bool isFloat(int32_t type) { return floatFormat(type) != nullptr; }

int64_t elementCount(const eddy_value &tensor) {
  std::span<const int64_t> shape = shapeOf(tensor);
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string_view elementString(const eddy_value &tensor, int64_t index) {
  const eddy_string &string = static_cast<const eddy_string *>(tensor.data)[index];
  return {string.data, string.length};
}

uint64_t elementBits(const eddy_value &tensor, int64_t index) {
  if (unsigned width = widthOf(tensor.type); width < 8)
    return runtime::packedElement(tensor.type, tensor.data, index) & llvm::maxUIntN(width);
  uint64_t bits = 0;
  size_t bytes = widthOf(tensor.type) / 8;
  std::memcpy(&bits, static_cast<const char *>(tensor.data) + index * bytes, bytes);
  return bits;
}

double elementNumber(const eddy_value &tensor, int64_t index) {
  if (isSigned(tensor.type))
    return signedElement(tensor, index);
  uint64_t bits = elementBits(tensor, index);
  if (const llvm::fltSemantics *format = floatFormat(tensor.type))
    return APFloat(*format, llvm::APInt(widthOf(tensor.type), bits)).convertToDouble();
  return bits;
}

std::string elementText(const eddy_value &tensor, int64_t index) {
  if (tensor.type == EDDY_STRING)
    return fmt::format("{:?}", elementString(tensor, index));
  if (tensor.type == EDDY_BOOL)
    return fmt::to_string(elementBits(tensor, index) != 0);
  if (tensor.type == EDDY_FLOAT64)
    return fmt::to_string(elementNumber(tensor, index));
  if (isFloat(tensor.type))
    return fmt::to_string(static_cast<float>(elementNumber(tensor, index)));
  return isSigned(tensor.type) ? fmt::to_string(signedElement(tensor, index))
                               : fmt::to_string(elementBits(tensor, index));
}

void appendElement(std::string &bytes, int32_t type, double number) {
  uint64_t bits = std::llround(number);
  if (const llvm::fltSemantics *format = floatFormat(type)) {
    APFloat value(number);
    bool inexact = false;
    value.convert(*format, APFloat::rmNearestTiesToEven, &inexact);
    bits = value.bitcastToAPInt().getZExtValue();
  }
  bytes.append(reinterpret_cast<const char *>(&bits), llvm::divideCeil(widthOf(type), 8));
}

} // namespace eddy::cli
