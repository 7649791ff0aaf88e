#pragma once

#include "runtime/Linkage.h"

/// Calls `X(suffix, type)` for each element type.
// clang-format off
#define EDDY_TOP_K_TYPES(X) \
  X(f32, float) X(f64, double) \
  X(i8, int8_t) X(i16, int16_t) X(i32, int32_t) X(i64, int64_t) \
  X(u8, uint8_t) X(u16, uint16_t) X(u32, uint32_t) X(u64, uint64_t)
// clang-format on

namespace eddy::runtime {

/// Finds the `k` largest or smallest along the middle axis of `[outer, length, inner]`, best first.
/// Ties go to the lower index, and NaN is larger than any number. `k` is at most `length`.
#define EDDY_TOP_K_SIGNATURE(suffix, T)                                                            \
  void eddy_rt_top_k_##suffix(State *state, const T *in, int64_t outer, int64_t length,            \
                              int64_t inner, int64_t k, int64_t largest, T *values,                \
                              int64_t *indices)

#define EDDY_DECLARE_TOP_K(suffix, T) extern "C" EDDY_TOP_K_SIGNATURE(suffix, T);
EDDY_TOP_K_TYPES(EDDY_DECLARE_TOP_K)
#undef EDDY_DECLARE_TOP_K

} // namespace eddy::runtime
