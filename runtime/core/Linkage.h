// What generated code and the runtime know of each other. Nothing here is public: both sides are
// linked into one artifact by one version of the compiler.
//
// A function here that fails does not return. It unwinds to the run function, which frees every
// block that the run allocated, so generated code has no clean-up paths.
#pragma once

#include <stdint.h>

namespace eddy::runtime {

inline constexpr int64_t kMaxRank = 16;
/// A block's data starts this far behind its header, and is aligned to as much.
inline constexpr int64_t kBlockHeaderBytes = 64;
/// What a value takes in a record or a frame. A shorter pointer has the first bytes.
inline constexpr int64_t kFieldBytes = 8;

/// Counted memory: a tensor's elements, a sequence or a record. Generated code changes `count`
/// itself. Inputs, constants and arena values have no block; their owner is null.
struct Block {
  int64_t count;
  /// The items of a sequence, or the owners of a record. A tensor has none.
  int64_t length;
};

/// A dense row-major tensor, or a sequence (then only `owner` has a meaning).
struct Slot {
  Block *owner;
  void *data;
  int64_t rank;
  int64_t dims[kMaxRank];
};

/// The part of a context that generated code reads and writes.
struct State {
  /// Goes down by one at each back edge. Below zero, the run must be interrupted.
  int64_t iterationsLeft;
  /// Set by another thread, and read at each back edge.
  int32_t cancelled;
  char *arena;
  int64_t threads;
  const char *weights;
};

/// A tensor's address together with the block that keeps it alive.
struct Storage {
  Block *owner;
  void *data;
};

/// Does share `part` of `parts` of some work.
using Task = void (*)(void *arguments, int64_t part, int64_t parts);

extern "C" {

/// The generated code. For each processor after the first, its name ends in `.1`, `.2` and so on.
/// There is one slot per argument and result of the main function. Inputs are
/// lent (a tensor has no owner, a sequence must be retained to be kept) and have been checked
/// against the signature. A state follows them, with its owner. Each output brings one count of its
/// owner, if it has one.
void eddy_model_main(State *state, const Slot *inputs, Slot *outputs);

/// Ends the run. `{0}`, `{1}`, ... in `message` stand for `values`; `{{` is a brace.
[[noreturn]] void eddy_rt_fail(State *state, const char *message, const int64_t *values);
/// Ends a run that was cancelled or has no iterations left, in the loop that `where` names.
[[noreturn]] void eddy_rt_interrupt(State *state, const char *where);

/// The next word of the context's random stream.
uint64_t eddy_rt_draw(State *state);

/// Returns a block with a count of one. A size that overflowed arrives as a negative one.
Block *eddy_rt_allocate(State *state, int64_t bytes);
/// Takes back a block whose count has reached zero, and releases the blocks that it holds.
void eddy_rt_free(State *state, Block *block);
/// Consumes a tensor of `bytes` bytes and returns the owner of one of `newBytes`, no fewer, that
/// starts with the same bytes and has a count of one. If that is `owner`, the tensor has stayed
/// where it was. Else it is at the start of a block with room to double.
Block *eddy_rt_grow(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes);
/// The same for a caller that writes only the added bytes. Others may go on sharing the earlier
/// ones.
Block *eddy_rt_append(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes);

/// Runs `task` once on each of the context's threads, or as one part where they are busy.
void eddy_rt_parallel(State *state, Task task, void *arguments);

/// Sequence positions are in range and not negative: generated code has checked them.
Block *eddy_rt_sequence_empty(State *state);
int64_t eddy_rt_sequence_length(const Block *sequence);
/// Consumes the sequence and the item. In place when the sequence's count is one.
Block *eddy_rt_sequence_insert(State *state, Block *sequence, int64_t position, const Slot *item);
/// Consumes the sequence. In place when its count is one.
Block *eddy_rt_sequence_erase(State *state, Block *sequence, int64_t position);
/// Lends an item, of which only the first `rank` dims may be read.
const Slot *eddy_rt_sequence_at(const Block *sequence, int64_t position);
/// Concatenates items of equal rank along `axis`, or stacks them along a new one, into `result`.
/// Fails, naming `where`, if there are no items or their shapes disagree.
void eddy_rt_sequence_join(State *state, const Block *sequence, int64_t elementBytes, int64_t axis,
                           int64_t newAxis, const char *where, Slot *result);

/// Returns a block whose data starts with `owners` fields of block pointers, each null or owned by
/// it.
Block *eddy_rt_record(State *state, int64_t owners, int64_t bytes);

/// Pushes a frame for a call that may re-enter. Fails at the depth limit, naming `where`.
void *eddy_rt_push(State *state, int64_t bytes, const char *where);
/// Returns the top frame, valid until the next push, or null if none has been pushed since `base`.
void *eddy_rt_top(State *state, int64_t base);
void eddy_rt_pop(State *state);
/// The number of frames pushed and not yet popped.
int64_t eddy_rt_depth(const State *state);
}

} // namespace eddy::runtime
