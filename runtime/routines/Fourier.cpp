#include "runtime/routines/Fourier.h"

#include "runtime/core/Context.h"

#include <math.h>

namespace eddy::runtime {
namespace {

/// Several rows are transformed at once, one in each lane of a vector.
constexpr int kLanes = 2;
using Lanes = double __attribute__((ext_vector_type(kLanes)));

/// A pass of radix r costs r products for each point. Beyond this, a convolution is quicker.
constexpr int64_t kLargestRadix = 31;

struct Complex {
  Lanes re, im;

  Complex operator+(const Complex &z) const { return {re + z.re, im + z.im}; }
  Complex operator-(const Complex &z) const { return {re - z.re, im - z.im}; }
  Complex operator*(const Complex &z) const {
    return {(re * z.re) - (im * z.im), (re * z.im) + (im * z.re)};
  }
  Complex conjugate() const { return {re, -im}; }
  Complex timesMinusI() const { return {im, -re}; }
};

/// exp(-2 pi i `part` / `whole`).
Complex rootOfUnity(int64_t part, int64_t whole) {
  double angle = -2 * M_PI * static_cast<double>(part) / static_cast<double>(whole);
  return {cos(angle), sin(angle)};
}

/// The factor of `length` that the next pass takes, or 0 if none is small enough.
int64_t nextRadix(int64_t length) {
  if (length % 4 == 0)
    return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix)
    if (length % radix == 0)
      return radix;
  return 0;
}

bool hasOnlySmallFactors(int64_t length) {
  while (int64_t radix = nextRadix(length))
    length /= radix;
  return length == 1;
}

/// Stockham's transform for a length with small factors: the passes go back and forth between two
/// arrays, and leave the result in order.
struct Stockham {
  static constexpr int64_t kArrays = 3;

  int64_t length;
  /// `data` holds the signal before `run`, and its spectrum afterwards.
  Complex *data, *spare, *roots;

  Stockham(int64_t length, Complex *memory)
      : length(length), data(memory), spare(data + length), roots(spare + length) {
    for (int64_t k = 0; 2 * k <= length; ++k)
      roots[k] = rootOfUnity(k, length);
    for (int64_t k = (length / 2) + 1; k < length; ++k)
      roots[k] = roots[length - k].conjugate();
  }

  /// The transform of `radix` points, stored `stride` apart.
  [[gnu::always_inline]] void butterfly(const Complex *in, int64_t radix, int64_t rootStep,
                                        Complex *out, int64_t stride) const {
    if (radix == 2) {
      out[0] = in[0] + in[1];
      out[stride] = in[0] - in[1];
    } else if (radix == 4) {
      Complex odd = (in[1] - in[3]).timesMinusI();
      out[0] = (in[0] + in[2]) + (in[1] + in[3]);
      out[stride] = (in[0] - in[2]) + odd;
      out[2 * stride] = (in[0] + in[2]) - (in[1] + in[3]);
      out[3 * stride] = (in[0] - in[2]) - odd;
    } else {
      for (int64_t k = 0; k < radix; ++k) {
        Complex sum = in[0];
        for (int64_t j = 1, turn = k; j < radix; ++j, turn += turn + k < radix ? k : k - radix)
          sum = sum + (in[j] * roots[turn * rootStep]);
        out[k * stride] = sum;
      }
    }
  }

  /// Joins transforms of `done` points into ones that are `radix` times as long.
  [[gnu::always_inline]] void pass(int64_t radix, int64_t done) const {
    int64_t stride = length / radix;
    int64_t groups = stride / done;
    for (int64_t group = 0; group < groups; ++group)
      for (int64_t k = 0; k < done; ++k) {
        const Complex *first = data + (group * done) + k;
        Complex twiddled[kLargestRadix];
        twiddled[0] = first[0];
        for (int64_t j = 1; j < radix; ++j)
          twiddled[j] = first[j * stride] * roots[j * k * groups];
        butterfly(twiddled, radix, stride, spare + (group * done * radix) + k, done);
      }
  }

  void run() {
    for (int64_t done = 1, radix = 0; done < length; done *= radix) {
      radix = nextRadix(length / done);
      // The commonest pass is compiled for its constant radix.
      if (radix == 4)
        pass(4, done);
      else
        pass(radix, done);
      Complex *result = spare;
      spare = data;
      data = result;
    }
  }
};

/// Bluestein's transform for any length: a convolution with a chirp, done at a power of two.
struct Bluestein {
  static constexpr int64_t kArrays = Stockham::kArrays + 2;

  static int64_t paddedLength(int64_t length) {
    int64_t padded = 1;
    while (padded < 2 * length)
      padded *= 2;
    return padded;
  }

  int64_t length;
  Stockham padded;
  Complex *data, *chirp, *filter;

  Bluestein(int64_t length, Complex *memory)
      : length(length), padded(paddedLength(length), memory),
        data(memory + (Stockham::kArrays * padded.length)), chirp(data + length),
        filter(data + padded.length) {
    __builtin_memset(padded.data, 0, padded.length * sizeof(Complex));
    for (int64_t k = 0, square = 0; k < length; square = (square + (2 * k++) + 1) % (2 * length)) {
      chirp[k] = rootOfUnity(square, 2 * length);
      padded.data[k] = padded.data[(padded.length - k) % padded.length] = chirp[k].conjugate();
    }
    padded.run();
    for (int64_t k = 0; k < padded.length; ++k)
      filter[k] = padded.data[k] * Complex{1 / static_cast<double>(padded.length), 0};
  }

  void run() {
    for (int64_t k = 0; k < padded.length; ++k)
      padded.data[k] = k < length ? data[k] * chirp[k] : Complex{};
    padded.run();
    for (int64_t k = 0; k < padded.length; ++k)
      padded.data[k] = (padded.data[k] * filter[k]).conjugate();
    padded.run();
    for (int64_t k = 0; k < length; ++k)
      data[k] = padded.data[k].conjugate() * chirp[k];
  }
};

template <typename Method, typename T>
void transformRows(State *state, int64_t arrayLength, const T *in, int64_t rows, int64_t length,
                   T *out) {
  Block *block = eddy_rt_allocate(state, Method::kArrays * arrayLength * int64_t{sizeof(Complex)});
  Method method(length, reinterpret_cast<Complex *>(header(block)->data()));
  for (int64_t first = 0; first < rows; first += kLanes) {
    // Lanes beyond the last row repeat it.
    auto at = [&](int lane, int64_t k) {
      return 2 * (((first + lane < rows ? first + lane : rows - 1) * length) + k);
    };
    for (int64_t k = 0; k < length; ++k)
      for (int lane = 0; lane < kLanes; ++lane) {
        method.data[k].re[lane] = in[at(lane, k)];
        method.data[k].im[lane] = in[at(lane, k) + 1];
      }
    method.run();
    for (int64_t k = 0; k < length; ++k)
      for (int lane = 0; lane < kLanes; ++lane) {
        out[at(lane, k)] = static_cast<T>(method.data[k].re[lane]);
        out[at(lane, k) + 1] = static_cast<T>(method.data[k].im[lane]);
      }
  }
  contextOf(state).pool.release(block);
}

template <typename T>
void fourier(State *state, const T *in, int64_t rows, int64_t length, T *out) {
  if (rows == 0 || length == 0)
    return;
  if (hasOnlySmallFactors(length))
    transformRows<Stockham>(state, length, in, rows, length, out);
  else
    transformRows<Bluestein>(state, Bluestein::paddedLength(length), in, rows, length, out);
}

} // namespace

void eddy_rt_fourier_f32(State *state, const float *in, int64_t rows, int64_t length, float *out) {
  fourier(state, in, rows, length, out);
}

void eddy_rt_fourier_f64(State *state, const double *in, int64_t rows, int64_t length,
                         double *out) {
  fourier(state, in, rows, length, out);
}

} // namespace eddy::runtime
