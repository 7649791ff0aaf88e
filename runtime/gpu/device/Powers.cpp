// Exponentials, logarithms, what is built on them, and the remainder.
#include "runtime/gpu/device/Math.h"

namespace eddy::runtime::gpu {
namespace {

// The high part is short, so that its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
constexpr double kLn2 = kLn2High + kLn2Low;

/// A sum that is more precise than one number.
struct Pair {
  double high;
  double low;
};

/// `larger` has the larger exponent, or is zero.
Pair sum(double larger, double smaller) {
  double high = larger + smaller;
  return {high, smaller - (high - larger)};
}

/// exp(x) - 1, for x of at most ln 2 either way.
double smallExpm1(double x) {
  double series = 1;
#pragma unroll
  for (int n = 18; n > 1; --n)
    series = 1 + series * (x * (1.0 / n));
  return x * series;
}

double exponential(Pair x) {
  if (!(__builtin_fabs(x.high) < 800))
    return x.high < 0 ? 0 : x.high + kInfinity;
  double n = __builtin_rint(x.high / kLn2);
  double rest = (x.high - n * kLn2High) + (x.low - n * kLn2Low);
  return scaled(1 + smallExpm1(rest), static_cast<int>(n));
}

/// log(2^n m) = n ln 2 + 2 atanh(s), with m within a factor of sqrt 2 from 1 and s = (m-1)/(m+1).
Pair logarithm(double x) {
  if (!(x > 0 && x < kInfinity))
    return {x == 0 ? -kInfinity : x < 0 ? kNaN : x, 0};
  auto [mantissa, exponent] = partsOf(x);
  double m = static_cast<double>(mantissa) * 0x1p-52;
  bool isAbove = m * m > 2;
  double n = exponent + 52 + isAbove, f = (isAbove ? m / 2 : m) - 1;
  Pair divisor = sum(2, f);
  double s = f / divisor.high;
  double error = (__builtin_fma(-s, divisor.high, f) - s * divisor.low) / divisor.high;
  double series = 0;
#pragma unroll
  for (int k = 27; k > 1; k -= 2)
    series = (series + 2.0 / k) * (s * s);
  Pair leading = sum(n * kLn2High, 2 * s);
  return sum(leading.high, leading.low + n * kLn2Low + 2 * error * (1 + s * s) + s * series);
}

bool isInteger(double x) { return __builtin_trunc(x) == x; }

} // namespace

extern "C" {

double eddy_math_exp(double x) { return exponential({x, 0}); }

double eddy_math_expm1(double x) {
  return __builtin_fabs(x) < kLn2 ? smallExpm1(x) : eddy_math_exp(x) - 1;
}

double eddy_math_log(double x) { return logarithm(x).high; }

double eddy_math_log1p(double x) {
  double rounded = 1 + x;
  if (rounded == 1 || x == kInfinity)
    return x;
  return eddy_math_log(rounded) * (x / (rounded - 1));
}

double eddy_math_pow(double x, double y) {
  double base = __builtin_fabs(x);
  if (y == 0 || x == 1 || (base == 1 && __builtin_isinf(y)))
    return 1;
  if (x < 0 && base < kInfinity && !isInteger(y))
    return kNaN;
  Pair log = logarithm(base);
  double product = y * log.high;
  double power = exponential({product, __builtin_fma(y, log.high, -product) + y * log.low});
  // Whole powers of whole numbers must be exact, for those who turn them back into integers.
  if (isInteger(x) && isInteger(y) && y > 0 && base > 1 && power < 0x1p53) {
    power = 1;
    for (int factors = static_cast<int>(y); factors > 0; --factors)
      power *= base;
  }
  return __builtin_signbit(x) && isInteger(y) && !isInteger(y / 2) ? -power : power;
}

double eddy_math_cosh(double x) {
  // From the square root of the power, which itself overflows a little earlier than its half.
  double root = eddy_math_exp(__builtin_fabs(x) / 2);
  return root / 2 * root + 0.5 / root / root;
}

double eddy_math_sinh(double x) {
  double grown = eddy_math_expm1(__builtin_fabs(x));
  return __builtin_copysign(grown < 0x1p60 ? (grown + grown / (grown + 1)) / 2 : eddy_math_cosh(x),
                            x);
}

double eddy_math_tanh(double x) {
  double shrunk = eddy_math_expm1(-2 * __builtin_fabs(x));
  return __builtin_copysign(shrunk / (shrunk + 2), x);
}

double eddy_math_asinh(double x) {
  double a = __builtin_fabs(x);
  return __builtin_copysign(a > 0x1p30
                                ? eddy_math_log(a) + kLn2
                                : eddy_math_log1p(a + a * a / (1 + __builtin_sqrt(1 + a * a))),
                            x);
}

double eddy_math_acosh(double x) {
  if (x > 0x1p30 || x < 1)
    return x < 1 ? kNaN : eddy_math_log(x) + kLn2;
  return eddy_math_log1p(x - 1 + __builtin_sqrt((x - 1) * (x + 1)));
}

double eddy_math_atanh(double x) {
  double a = __builtin_fabs(x);
  return __builtin_copysign(eddy_math_log1p(2 * a / (1 - a)) / 2, x);
}

/// By the series whose terms all have one sign.
double eddy_math_erf(double x) {
  constexpr double kTwoOverRootPi = 1.1283791670955126;
  if (__builtin_fabs(x) >= 6)
    return __builtin_copysign(1, x);
  double square = x * x, term = 1, series = 1;
  for (int n = 3; term > series * 0x1p-56; n += 2)
    series += term *= 2 * square / n;
  double erf = kTwoOverRootPi * eddy_math_exp(-square) * series * x;
  return __builtin_fabs(erf) > 1 ? __builtin_copysign(1, x) : erf;
}

double eddy_math_fmod(double x, double y) {
  double dividend = __builtin_fabs(x), divisor = __builtin_fabs(y);
  if (!(dividend < kInfinity && divisor > 0))
    return kNaN;
  if (dividend < divisor)
    return x;
  auto [rest, exponent] = partsOf(dividend);
  Parts by = partsOf(divisor);
  // Long division, with as many digits at a time as fit beside a mantissa.
  for (rest %= by.mantissa; exponent > by.exponent;) {
    int digits = exponent - by.exponent < 11 ? exponent - by.exponent : 11;
    rest = (rest << digits) % by.mantissa;
    exponent -= digits;
  }
  return __builtin_copysign(scaled(static_cast<double>(rest), exponent), x);
}
}

} // namespace eddy::runtime::gpu
