// Processors multiply unsigned bytes by signed ones. So the left factor is made unsigned and the
// right one signed, and what that leaves of their zero points is made up for with sums of rows and
// columns:
//
//   sum (a - p)(b - q) = sum ab - p sum b - q (sum a - count p)

#include "compiler/frontend/onnx/operators/quantised/Integers.h"

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Convolution.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Matrix.h"
#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/quantised/Known.h"

namespace eddy::importer {
namespace {

using enum ElementType;

constexpr int64_t kMiddle = 128;
/// The terms that one instruction multiplies.
constexpr int64_t kGroup = 4;

Codes shifted(const Codes &codes, int64_t distance, ElementType type) {
  auto shift = [&](const Tensor &x, ElementType to) {
    return map(x.shape(), to, [&](Scalars i) { return x(i).to(Int32) + distance; });
  };
  return {codes.values.type() == type ? codes.values : shift(codes.values, type),
          shift(codes.zeroPoints, Int32)};
}

Codes asUnsigned(const Codes &codes) {
  return shifted(codes, codes.values.type() == Int8 ? kMiddle : 0, UInt8);
}

std::optional<Known> asMatrix(const Tensor &x) {
  return Known::of(reshape(x, {x.size(0), product(x.shape().drop_front())}));
}

/// Signed bytes, and zero points unless the bytes could take them in.
std::pair<Tensor, std::optional<Tensor>> asSigned(const Codes &codes) {
  int64_t middle = codes.values.type() == UInt8 ? kMiddle : 0;
  Codes signedCodes = shifted(codes, -middle, Int8);
  std::optional<Known> values = asMatrix(codes.values), zeroPoints = asMatrix(codes.zeroPoints);
  if (zeroPoints && zeroPoints->isAll(static_cast<float>(middle)))
    return {signedCodes.values, std::nullopt};
  if (!values || !zeroPoints || !values->staysNear(*zeroPoints, INT8_MIN, INT8_MAX))
    return {signedCodes.values, signedCodes.zeroPoints};
  return {map(codes.values.shape(), Int8, [&](Scalars i) { return codes.centred(i, Int32); }),
          std::nullopt};
}

/// Unlike a padding, a concatenation may be evaluated although it is larger than the weight.
Tensor withZeroChannels(const Tensor &w, int64_t count) {
  if (count == 0)
    return w;
  Shape shape = replaced(w.shape(), 1, count);
  return concat({w, reshape(tableOf(std::vector<char>(*product(shape).constant()), Int8), shape)},
                1);
}

} // namespace

Tensor centred(const Codes &codes) {
  ElementType type = isFloat(codes.values.type()) ? Float : Int16;
  return map(codes.values.shape(), type, [&](Scalars i) { return codes.centred(i, type); });
}

Tensor multiplyCodes(const Codes &a, const Codes &b) {
  if (!isByte(a.values.type()) || !isByte(b.values.type()) || a.values.rank() < 2 ||
      b.values.rank() != 2 || !a.zeroPoints.size(-1).is(1) || !b.zeroPoints.size(0).is(1)) {
    Tensor left = centred(a), right = centred(b);
    return left.type() == right.type() ? multiplyMatrices(left, right)
                                       : multiplyMatrices(cast(left, Float), cast(right, Float));
  }
  auto [left, leftZeros] = asUnsigned(a);
  auto [right, rightZeros] = asSigned(b);
  Tensor sums = multiplyMatrices(left, right);
  Tensor ofColumns = reduceAxes(Combine::Add, right.shape(), 0, Int32, right);
  Tensor ofRows = reduceAxes(Combine::Add, left.shape(), left.rank() - 1, Int32, left);
  return map(sums.shape(), Int32, [&](Scalars i) {
    Scalar sum = sums(i) - leftZeros(i) * ofColumns(i.back());
    if (!rightZeros)
      return sum;
    return sum - (*rightZeros)(i.take_back(2)) *
                     (ofRows(i.drop_back()) - left.size(-1).to(Int32) * leftZeros(i));
  });
}

Tensor convolveCodes(const Node &node, const Codes &x, const Codes &w) {
  Convolution convolution(node, x.values, w.values);
  if (convolution.isDepthwise()) {
    Tensor weights = centred({convolution.filters, w.zeroPoints});
    return convolution.sumDepthwise([&](Scalars at) { return x.centred(at, Int32); }, weights,
                                    Int32);
  }
  if (!x.zeroPoints.count().is(1) || !product(w.zeroPoints.shape().drop_front()).is(1))
    return convolution.sumDense(convolution.pad(centred(x), 0),
                                centred({convolution.filters, w.zeroPoints}));
  auto [image, imageZeros] = asUnsigned({convolution.image, x.zeroPoints});
  auto [filters, filterZeros] = asSigned({convolution.filters, w.zeroPoints});
  Scalar zeroPoint = imageZeros.item();
  bool canFill = convolution.groups == 1 && filters.count().constant();
  int64_t missing = canFill ? -*filters.size(1).constant() & (kGroup - 1) : 0;
  Tensor padded = convolution.pad(image, zeroPoint.to(UInt8), missing);
  Tensor ofFilters = reduce(Combine::Add, filters.size(0), filters.shape().drop_front(), Int32,
                            [&](Scalars i, Scalars k) { return filters(joined(i, k)); });
  filters = withZeroChannels(filters, missing);
  Tensor sums = convolution.sumDense(padded, filters);
  Tensor ofWindows = convolution.sumWindows(padded, filters.size(1), Int32);
  Scalar count = product(filters.shape().drop_front()).to(Int32);
  return map(sums.shape(), Int32, [&](Scalars i) {
    Scalar sum = sums(i) - zeroPoint * ofFilters(i[1]);
    if (!filterZeros)
      return sum;
    Scalar group =
        convolution.groups == 1 ? Scalar(0) : i[1] / (filters.size(0) / convolution.groups);
    return sum - (*filterZeros)(replaced(i, 0, i[1])) *
                     (ofWindows(replaced(i, 1, group)) - count * zeroPoint);
  });
}

} // namespace eddy::importer
