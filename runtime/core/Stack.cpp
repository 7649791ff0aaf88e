// Frames lie one after the other in a block that doubles. Each is followed by its size.
#include "runtime/core/Core.h"

namespace eddy::runtime {
namespace {

struct alignas(16) Trailer {
  /// Of the frame and this trailer.
  int64_t bytes;
};

char *end(const Stack &stack) { return header(stack.block)->data() + stack.bytes; }
Trailer &topTrailer(const Stack &stack) { return reinterpret_cast<Trailer *>(end(stack))[-1]; }

} // namespace

void *eddy_rt_push(State *state, int64_t bytes, const char *where) {
  Core &core = coreOf(state);
  Stack &stack = core.stack;
  if (static_cast<uint64_t>(stack.depth) >= core.options.depth_limit)
    fail(core, EDDY_DEPTH_LIMIT, "{}: the run reached its limit of {} nested calls", where,
         core.options.depth_limit);
  // Recursion can go on for very long without taking a back edge.
  if (isCancelled(core))
    eddy_rt_interrupt(state, where);

  auto total = static_cast<int64_t>(__builtin_align_up(bytes, alignof(Trailer)) + sizeof(Trailer));
  char *frames = stack.block ? header(stack.block)->data() : nullptr;
  stack.block = eddy_rt_grow(state, stack.block, frames, stack.bytes, stack.bytes + total);
  char *frame = end(stack);
  stack.bytes += total;
  ++stack.depth;
  topTrailer(stack).bytes = total;
  return frame;
}

void *eddy_rt_top(State *state, int64_t base) {
  const Stack &stack = coreOf(state).stack;
  return stack.depth > base ? end(stack) - topTrailer(stack).bytes : nullptr;
}

void eddy_rt_pop(State *state) {
  Stack &stack = coreOf(state).stack;
  stack.bytes -= topTrailer(stack).bytes;
  --stack.depth;
}

int64_t eddy_rt_depth(const State *state) { return static_cast<const Core *>(state)->stack.depth; }

} // namespace eddy::runtime
