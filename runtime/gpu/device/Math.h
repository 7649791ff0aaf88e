// libm for the device, in f64 and within a few units in the last place. The compiler turns a call
// of NAME or NAMEf into one of `eddy_math_NAME`.
#pragma once

#include <stdint.h>

namespace eddy::runtime::gpu {

inline constexpr double kInfinity = __builtin_inf();
inline constexpr double kNaN = __builtin_nan("");

/// A positive finite number as `mantissa * 2^exponent`, with the mantissa's bit 52 set.
struct Parts {
  uint64_t mantissa;
  int exponent;
};

inline Parts partsOf(double x) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  bool isSubnormal = x < 0x1p-1022;
  auto bits = __builtin_bit_cast(uint64_t, isSubnormal ? x * 0x1p64 : x);
  return {(bits & (kHiddenBit - 1)) | kHiddenBit,
          static_cast<int>(bits >> 52) - 1075 - (isSubnormal ? 64 : 0)};
}

/// `x * 2^exponent`. In two factors, the power reaches both the subnormals and infinity.
inline double scaled(double x, int exponent) {
  auto power = [](int n) {
    return __builtin_bit_cast(double, static_cast<uint64_t>(n + 1023) << 52);
  };
  return x * power(exponent / 2) * power(exponent - exponent / 2);
}

} // namespace eddy::runtime::gpu
