// What code that is compiled for AddressSanitizer calls on each tensor of the arena.
#include "runtime/core/Linkage.h"
#include "runtime/core/Poison.h"

#include <string.h>

namespace eddy::runtime {

extern "C" {

void eddy_rt_fence(State *, char *tensor, int64_t bytes) {
  poison(tensor - kFenceBytes, kFenceBytes);
  poison(tensor + bytes, __builtin_align_up(bytes, kFenceBytes) - bytes + kFenceBytes);
}

/// Weights lie close together in memory that outlives the context, so kernels read a copy.
void eddy_rt_fence_copy(State *state, char *tensor, int64_t bytes, const char *weight) {
  if (!isPoisoned(tensor - 1))
    eddy_rt_fence(state, static_cast<char *>(memcpy(tensor, weight, bytes)), bytes);
}
}

} // namespace eddy::runtime
