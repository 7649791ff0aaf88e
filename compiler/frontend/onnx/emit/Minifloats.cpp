#include "compiler/frontend/onnx/emit/Minifloats.h"

#include "compiler/frontend/onnx/emit/Bits.h"

#include <cmath>

namespace eddy::importer {
namespace {

using enum ElementType;

/// A float with a sign, an exponent and a mantissa. The codes here leave out the sign.
struct Format {
  int mantissaBits;
  int bias;
  int64_t largest;
  /// What a number beyond the largest becomes unless it saturates.
  int64_t overflow;
  int64_t nan;
};

/// The types without a negative zero use its code for NaN.
constexpr int64_t kNegativeZero = 0x80;

Format formatOf(ElementType type) {
  switch (type) {
  case Float8E4M3FN:
    return {3, 7, 0x7E, 0x7F, 0x7F};
  case Float8E4M3FNUZ:
    return {3, 8, 0x7F, kNegativeZero, kNegativeZero};
  case Float8E5M2:
    return {2, 15, 0x7B, 0x7C, 0x7E};
  case Float8E5M2FNUZ:
    return {2, 16, 0x7F, kNegativeZero, kNegativeZero};
  default:
    // Float4E2M1 has neither NaN nor infinity. ONNX's tests turn NaN into its negative zero.
    return {1, 1, 0x7, 0x7, 0x8};
  }
}

/// A float or a double, and the integer that holds its bits.
struct WideFormat {
  ElementType type, bits;
  int mantissaBits;
  int bias;
};

constexpr WideFormat kFloat{Float, Int32, 23, 127};
constexpr WideFormat kDouble{Double, Int64, 52, 1023};

constexpr int kE8M0Bias = 127;
constexpr int kE8M0NaN = 0xFF;
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The code of the nearest value, as if the exponent had no upper limit.
Scalar roundedCode(const Scalar &magnitude, const WideFormat &wide, const Format &format) {
  int dropped = wide.mantissaBits - format.mantissaBits;
  Scalar bits = bitCast(magnitude, wide.bits);
  Scalar rounded = bits + ((int64_t{1} << (dropped - 1)) - 1) + (bits >> dropped & 1);
  Scalar normal = (rounded >> dropped) - ((wide.bias - format.bias) << format.mantissaBits);
  // The last place of this number is one subnormal step, so adding it does the rounding.
  Scalar anchor = Scalar(std::ldexp(1.0, 1 - format.bias + dropped)).to(wide.type);
  Scalar subnormal = bitCast(magnitude + anchor, wide.bits) - bitCast(anchor, wide.bits);
  return select(magnitude < std::ldexp(1.0, 1 - format.bias), subnormal, normal);
}

Scalar encode(Scalar x, ElementType type, bool saturates) {
  // A float would round these once before the conversion does.
  const WideFormat &wide = bitWidth(x.type()) >= 32 && x.type() != Float ? kDouble : kFloat;
  Format format = formatOf(type);
  x = x.to(wide.type);
  Scalar code = roundedCode(abs(x), wide, format);
  code = select(code > format.largest, saturates ? format.largest : format.overflow, code);
  code = select(isNaN(x), Scalar(format.nan).to(wide.bits), code);
  Scalar isNegative = bitCast(x, wide.bits) < 0;
  if (format.nan == kNegativeZero)
    isNegative = isNegative && code != 0;
  return select(isNegative, code | 1 << (bitWidth(type) - 1), code);
}

Scalar decode(const Scalar &code, ElementType type) {
  Format format = formatOf(type);
  int signBit = static_cast<int>(bitWidth(type)) - 1;
  Scalar unsignedCode = code & ((1 << signBit) - 1);
  Scalar normal = bitCast((unsignedCode << (kFloat.mantissaBits - format.mantissaBits)) +
                              ((kFloat.bias - format.bias) << kFloat.mantissaBits),
                          Float);
  Scalar subnormal =
      unsignedCode.to(Float) * std::ldexp(1.0, 1 - format.bias - format.mantissaBits);
  Scalar magnitude = select(unsignedCode < (1 << format.mantissaBits), subnormal, normal);
  magnitude =
      select(format.nan == kNegativeZero ? code == kNegativeZero : unsignedCode > format.largest,
             kNaN, magnitude);
  if (type == Float8E5M2)
    magnitude = select(unsignedCode == format.overflow, Scalar::highest(Float), magnitude);
  return bitCast(bitCast(magnitude, Int32) | code >> signBit << 31, Float);
}

/// Works on a double, in which the least power of two is not subnormal. Ignores the sign.
Scalar encodePowerOfTwo(const Scalar &x, Narrowing how) {
  constexpr int64_t kStep = int64_t{1} << kDouble.mantissaBits;
  int64_t carry = how.rounding == Narrowing::Rounding::Up        ? kStep - 1
                  : how.rounding == Narrowing::Rounding::Nearest ? kStep / 2
                                                                 : 0;
  Scalar magnitude = abs(x.to(Double));
  Scalar inRange = clamp(magnitude, std::ldexp(1.0, -kE8M0Bias), std::ldexp(1.0, kE8M0Bias));
  Scalar exponent = ((bitCast(inRange, Int64) + carry) >> kDouble.mantissaBits) - kDouble.bias;
  return select(how.saturates ? isNaN(magnitude) : inRange != magnitude, kE8M0NaN,
                exponent + kE8M0Bias);
}

Scalar decodePowerOfTwo(const Scalar &code) {
  Scalar power = bitCast(code << kFloat.mantissaBits, Float);
  return select(code == kE8M0NaN, kNaN, select(code == 0, std::ldexp(1.0, -kE8M0Bias), power));
}

} // namespace

Scalar toMinifloat(const Scalar &number, ElementType type, Narrowing how) {
  Scalar code =
      type == Float8E8M0 ? encodePowerOfTwo(number, how) : encode(number, type, how.saturates);
  return {code.to(UInt8).value(), type};
}

Scalar fromMinifloat(const Scalar &minifloat) {
  Scalar code = Scalar(minifloat.value(), UInt8).to(Int32);
  return minifloat.type() == Float8E8M0 ? decodePowerOfTwo(code) : decode(code, minifloat.type());
}

} // namespace eddy::importer
