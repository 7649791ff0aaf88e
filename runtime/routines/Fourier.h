// The routines behind DFT and STFT.
#pragma once

#include "runtime/core/Linkage.h"

namespace eddy::runtime {

/// The discrete Fourier transform of each row of `[rows, length, 2]`, whose last axis holds the
/// real and imaginary parts. It takes O(n log n) time for any length, and works in double
/// precision.
extern "C" void eddy_rt_fourier_f32(State *state, const float *in, int64_t rows, int64_t length,
                                    float *out);
extern "C" void eddy_rt_fourier_f64(State *state, const double *in, int64_t rows, int64_t length,
                                    double *out);

} // namespace eddy::runtime
