// LLVM calls these where the target has no instruction for a conversion.
#include <stdint.h>

namespace {

/// Rounds to the nearest 16-bit float with `MantissaBits`, ties to even.
template <int MantissaBits>
uint16_t narrow(double value) {
  constexpr int kBias = (1 << (14 - MantissaBits)) - 1;
  constexpr uint64_t kInfinity = uint64_t{(2 * kBias) + 1} << MantissaBits;
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  auto bits = __builtin_bit_cast(uint64_t, value);
  uint64_t sign = (bits >> 48) & 0x8000;
  if (__builtin_isnan(value))
    return sign | kInfinity | (1U << (MantissaBits - 1));

  int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + kBias;
  int dropped = 52 - MantissaBits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53)
    return sign;
  uint64_t mantissa = (bits & (kHiddenBit - 1)) | kHiddenBit;
  mantissa += (uint64_t{1} << (dropped - 1)) - 1 + ((mantissa >> dropped) & 1);
  // The hidden bit, and any carry from rounding, add themselves to the exponent.
  uint64_t base = exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1) << MantissaBits;
  uint64_t magnitude = base + (mantissa >> dropped);
  return sign | (magnitude < kInfinity ? magnitude : kInfinity);
}

float widen(uint16_t half) {
  uint32_t sign = (half & 0x8000U) << 16;
  uint32_t magnitude = half & 0x7fffU;
  if (magnitude < 0x400) {
    float subnormal = static_cast<float>(magnitude) * 0x1p-24F;
    return sign ? -subnormal : subnormal;
  }
  uint32_t rebias = magnitude >= 0x7c00 ? 0xff - 0x1f : 127 - 15;
  return __builtin_bit_cast(float, sign | ((magnitude << 13) + (rebias << 23)));
}

} // namespace

// WebAssembly passes these as integers. Elsewhere, a bfloat16 goes where a float16 does.
#ifdef __wasm__
using Half = uint16_t;
#else
using Half = _Float16;
#endif

extern "C" {
float __extendhfsf2(Half value) { return widen(__builtin_bit_cast(uint16_t, value)); }
double __extendhfdf2(Half value) { return __extendhfsf2(value); }
Half __truncdfhf2(double value) { return __builtin_bit_cast(Half, narrow<10>(value)); }
Half __truncsfhf2(float value) { return __truncdfhf2(value); }
Half __truncdfbf2(double value) { return __builtin_bit_cast(Half, narrow<7>(value)); }
Half __truncsfbf2(float value) { return __truncdfbf2(value); }
#ifdef __arm__
[[gnu::pcs("aapcs")]] uint16_t __aeabi_d2h(double value) { return narrow<10>(value); }
#endif
}
