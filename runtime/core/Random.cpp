#include "runtime/core/Random.h"

#include "runtime/core/Core.h"

namespace eddy::runtime {

uint64_t eddy_rt_draw(State *state) {
  Core &core = coreOf(state);
  return scramble(scramble(core.options.seed) + ++core.draws);
}

} // namespace eddy::runtime
