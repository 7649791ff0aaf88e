#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

#include "compiler/frontend/onnx/operators/Convolution.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/quantised/Blocks.h"
#include "compiler/frontend/onnx/operators/quantised/Integers.h"
#include "compiler/frontend/onnx/operators/quantised/Known.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// A longer sum of products of bytes could leave int32.
constexpr int64_t kMostIntegerTerms = INT32_MAX / (UINT8_MAX * UINT8_MAX);

bool hasSmallIntegers(const Tensor &x) {
  ElementType type = x.quantised ? x.quantised->codes.values.type() : Float;
  return !isFloat(type) && bitWidth(type) <= 8;
}

bool hasBytes(const Tensor &x, std::optional<int64_t> axis) {
  return x.quantised && isByte(x.quantised->codes.values.type()) &&
         x.quantised->variesOnlyAlong(axis);
}

bool isPlainInt8(const Codes &codes) {
  std::optional<Known> zeroPoints = Known::of(codes.zeroPoints);
  return codes.values.type() == Int8 && zeroPoints && zeroPoints->isAll(0);
}

/// `sums` times the scales along `axis`.
Tensor scaled(const Tensor &sums, int64_t axis, const Tensor &scales, const Scalar &factor = 1) {
  Tensor factors =
      map(scales.count(), Float,
          [&, list = reshape(scales, scales.count())](Scalars i) { return factor * list(i); });
  return map(sums.shape(), Float, [&](Scalars i) { return sums(i).to(Float) * factors(i[axis]); });
}

/// For a constant `[columns, terms]`, whose scales change only between blocks of terms.
std::optional<Tensor> encodeColumns(const Quantised &weight) {
  std::optional<Known> codes = Known::of(weight.codes.values), scales = Known::of(weight.scales),
                       zeroPoints = Known::of(weight.codes.zeroPoints);
  ElementType type = weight.codes.values.type();
  int64_t bits = bitWidth(type), group = 32 / bits;
  bool hasBlocks = weight.blockAxis == 1 && weight.block % group == 0;
  if (!codes || !scales || !zeroPoints || (!hasBlocks && !weight.variesOnlyAlong(0)))
    return std::nullopt;
  llvm::SmallVector<int64_t> shape = *constantsOf(weight.codes.values.shape());
  int64_t terms = shape[1], middle = int64_t{1} << (bits - 1),
          shift = isSignedInteger(type) ? middle : 0;
  bool isWhole = !hasBlocks || weight.block >= terms;
  BlockFormat format{bits, isWhole ? blockForWholeColumns(terms, bits) : weight.block};
  if (!zeroPoints->isAll(static_cast<float>(middle - shift)))
    format.zeroPoints = Int8;
  auto word = [&](int64_t column, int64_t number) {
    uint32_t packed = 0;
    for (int64_t term :
         llvm::seq(std::min(number * group, terms), std::min((number + 1) * group, terms)))
      packed |= ((codes->byte(column, term) + shift) & (2 * middle - 1)) << (term % group * bits);
    return packed;
  };
  auto zeroPoint = [&](int64_t column, int64_t block) {
    return (*zeroPoints)(column, block) + static_cast<float>(shift);
  };
  return encodeWeight(format, shape, {word, *scales, zeroPoint});
}

} // namespace

std::optional<Factored> Factored::of(const Tensor &w, int64_t axis) {
  if (!hasSmallIntegers(w) || !w.quantised->variesOnlyAlong(axis) ||
      !Known::of(w.quantised->codes.values))
    return std::nullopt;
  const Codes &codes = w.quantised->codes;
  const Tensor &scales = w.quantised->scales;
  return Factored{isPlainInt8(codes) ? codes.values : centred(codes),
                  reshape(scales, scales.count())};
}

std::optional<Tensor> multiplyDequantised(const Tensor &a, const Tensor &b) {
  if (!hasSmallIntegers(b) || b.rank() != 2)
    return std::nullopt;
  const Quantised &weight = *b.quantised;
  if (hasBytes(a, {}) && hasBytes(b, 1) && (b.size(0) <= kMostIntegerTerms).isTrue())
    return scaled(multiplyCodes(a.quantised->codes, weight.codes), a.rank() - 1, weight.scales,
                  a.quantised->scales.item());
  if (std::optional<Factored> factored =
          isPlainInt8(weight.codes) ? Factored::of(b, 1) : std::nullopt)
    return scaled(multiplyMatrices(a, factored->integers), a.rank() - 1, factored->scales);
  std::optional<Tensor> encoded = encodeColumns(*transpose(b, {1, 0}).quantised);
  if (!encoded)
    return std::nullopt;
  require(a.size(-1) == b.size(0), "A has {} columns, but B has {} rows", {a.size(-1), b.size(0)});
  return multiplyByColumns(a, *encoded, b.size(1));
}

std::optional<Tensor> convolveDequantised(const Node &node, const Tensor &x, const Tensor &w) {
  if (hasBytes(x, {}) && hasBytes(w, 0) && w.rank() > 0 &&
      (product(w.shape().drop_front()) <= kMostIntegerTerms).isTrue())
    return scaled(convolveCodes(node, x.quantised->codes, w.quantised->codes), 1,
                  w.quantised->scales, x.quantised->scales.item());
  std::optional<Factored> factored = Factored::of(w, 0);
  if (!factored)
    return std::nullopt;
  Convolution convolution(node, x, factored->integers);
  if (convolution.isDepthwise())
    return std::nullopt;
  return scaled(convolution.sumDense(convolution.pad(convolution.image, 0), convolution.filters), 1,
                factored->scales);
}

std::function<Scalar(Scalars)> readerOfCodes(const Tensor &table) {
  if (!table.quantised || !Known::of(table.quantised->codes.values))
    return nullptr;
  // Codes of fewer bits would each take a byte.
  bool isPacked =
      hasSmallIntegers(table) && table.rank() == 2 && !isByte(table.quantised->codes.values.type());
  if (std::optional<Tensor> encoded = isPacked ? encodeColumns(*table.quantised) : std::nullopt)
    return *encoded;
  return *table.quantised;
}

} // namespace eddy::importer
