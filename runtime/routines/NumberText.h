// Numbers to strings and back, whatever the program's locale.
#pragma once

#include "runtime/core/Linkage.h"

namespace eddy::runtime {

extern "C" {

void eddy_rt_format_double(State *state, const double *numbers, int64_t count, int64_t *strings);
void eddy_rt_format_int64(State *state, const int64_t *numbers, int64_t count, int64_t *strings);
void eddy_rt_format_uint64(State *state, const uint64_t *numbers, int64_t count, int64_t *strings);
/// With six decimals, and no exponent.
void eddy_rt_format_decimals(State *state, const float *numbers, int64_t count, int64_t *strings);

/// Each of `failures` is -1, or its own position if the string there is not such a number.
void eddy_rt_parse_double(State *state, const int64_t *strings, int64_t count, double *numbers,
                          int64_t *failures);
void eddy_rt_parse_int64(State *state, const int64_t *strings, int64_t count, int64_t *numbers,
                         int64_t *failures);
}

} // namespace eddy::runtime
