// The trigonometric functions and their inverses.
#include "runtime/gpu/device/Math.h"

namespace eddy::runtime::gpu {
namespace {

constexpr double kHalfPi = 0x1.921fb54442d18p0;

/// The binary digits of 2 / pi, after a word of zeros.
constexpr uint64_t kTwoOverPi[] = {0,
                                   0xa2f9836e4e441529,
                                   0xfc2757d1f534ddc0,
                                   0xdb6295993c439041,
                                   0xfe5163abdebbc561,
                                   0xb7246e3a424dd2e0,
                                   0x06492eea09d1921c,
                                   0xfe1deb1cb129a73e,
                                   0xe88235f52ebb4484,
                                   0xe99c7026b45f7e41,
                                   0x3991d639835339f4,
                                   0x9c845f8bbdf9283b,
                                   0x1ff897ffde05980f,
                                   0xef2f118b5a0a6d1f,
                                   0x6d367ecf27cb09b7,
                                   0x4f463f669e5fea2d,
                                   0x7527bac7ebe5f17b,
                                   0x3d0739f78a5292ea,
                                   0x6bfb5fb11f8d5d08,
                                   0x56033046fc7b6bab};

/// An angle as quarter turns and a rest of at most an eighth of a turn either way.
struct Reduced {
  unsigned quarters;
  double rest;
};

/// Only a window of 2 / pi matters: earlier digits give whole turns, and later ones too little.
Reduced reduce(double magnitude) {
  if (magnitude <= kHalfPi / 2 || !(magnitude < kInfinity))
    return {0, magnitude < kInfinity ? magnitude : kNaN};
  auto [mantissa, exponent] = partsOf(magnitude);
  int start = exponent + 62;
  auto times = [&](int word) {
    const uint64_t *at = kTwoOverPi + start / 64 + word;
    uint64_t digits = (at[0] << start % 64) | (at[1] >> 1 >> (63 - start % 64));
    return static_cast<unsigned __int128>(mantissa) * digits;
  };
  unsigned __int128 turns = (times(0) << 64) + times(1) + (times(2) >> 64);
  auto high = static_cast<int64_t>(turns >> 62);
  auto low = static_cast<uint64_t>(turns << 2);
  double fraction = static_cast<double>(high) * 0x1p-64 + static_cast<double>(low) * 0x1p-128;
  return {static_cast<unsigned>(turns >> 126) + (high < 0), fraction * kHalfPi};
}

/// The series of the cosine, or from `first` = 1 that of the sine over its angle.
double series(double angle, int first) {
  double sum = 1;
#pragma unroll
  for (int n = 17 + first; n > 0; n -= 2)
    sum = 1 - sum * (angle * angle * (1.0 / (n * (n + 1))));
  return sum;
}

double sine(unsigned quarters, double rest) {
  double magnitude = quarters % 2 ? series(rest, 0) : rest * series(rest, 1);
  return quarters & 2 ? -magnitude : magnitude;
}

double odd(double value, double x) { return __builtin_signbit(x) ? -value : value; }

} // namespace

extern "C" {

double eddy_math_sin(double x) {
  auto [quarters, rest] = reduce(__builtin_fabs(x));
  return odd(sine(quarters, rest), x);
}

double eddy_math_cos(double x) {
  auto [quarters, rest] = reduce(__builtin_fabs(x));
  return sine(quarters + 1, rest);
}

double eddy_math_tan(double x) { return eddy_math_sin(x) / eddy_math_cos(x); }

double eddy_math_atan(double x) {
  double magnitude = __builtin_fabs(x);
  if (magnitude < 0x1p-30)
    return x;
  double t = magnitude > 1 ? 1 / magnitude : magnitude;
  // Halving the angle twice makes the series short.
  for (int halvings = 0; halvings < 2; ++halvings)
    t /= 1 + __builtin_sqrt(1 + t * t);
  double sum = 0;
#pragma unroll
  for (int n = 25; n > 0; n -= 2)
    sum = 1.0 / n - sum * (t * t);
  return odd(magnitude > 1 ? kHalfPi - 4 * t * sum : 4 * t * sum, x);
}

double eddy_math_asin(double x) { return eddy_math_atan(x / __builtin_sqrt((1 - x) * (1 + x))); }

double eddy_math_acos(double x) { return 2 * eddy_math_atan(__builtin_sqrt((1 - x) / (1 + x))); }
}

} // namespace eddy::runtime::gpu
