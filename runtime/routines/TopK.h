// The routines behind TopK, on the CPU and the GPU.
#pragma once

#include "runtime/core/Linkage.h"

/// Calls `X(suffix, type)` for each element type.
// clang-format off
#define EDDY_TOP_K_TYPES(X) \
  X(f32, float) X(f64, double) \
  X(i8, int8_t) X(i16, int16_t) X(i32, int32_t) X(i64, int64_t) \
  X(u8, uint8_t) X(u16, uint16_t) X(u32, uint32_t) X(u64, uint64_t)
// clang-format on

namespace eddy::runtime {

/// Maps values to unsigned numbers of the same width and order.
template <typename T>
uint64_t ascendingKey(T value) {
  constexpr uint64_t kSign = uint64_t{1} << ((8 * sizeof(T)) - 1);
  constexpr uint64_t kAll = kSign | (kSign - 1);
  if constexpr (__is_floating_point(T)) {
    if (__builtin_isnan(value))
      return kAll;
    uint64_t bits = 0;
    value += T{0}; // Negative zero becomes zero.
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits ^ (bits & kSign ? kAll : kSign);
  } else {
    return (static_cast<uint64_t>(value) ^ (__is_signed(T) ? kSign : 0)) & kAll;
  }
}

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
