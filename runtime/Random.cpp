#include "runtime/Random.h"

#include "runtime/Context.h"

namespace eddy::runtime {

uint64_t eddy_rt_draw(State *state) {
  Context &context = contextOf(state);
  return scramble(scramble(context.options.seed) + ++context.draws);
}

} // namespace eddy::runtime
