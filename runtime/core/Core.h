// What control code needs of a context. The sources that include no more than this also run on a
// GPU.
#pragma once

#include "runtime/core/Pool.h"

namespace eddy::runtime {

/// Bounds the product of a tensor's sizes, empty axes aside. Generated code relies on it.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

inline int64_t elementCount(const int64_t *dims, int64_t rank) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < rank; ++axis)
    count *= dims[axis];
  return count;
}

/// The frames of calls that may re-enter.
struct Stack {
  Block *block;
  int64_t bytes;
  int64_t depth;
};

/// It starts as zeros.
struct Core : State {
  /// With the defaults filled in.
  eddy_options options;
  eddy_status status;
  Stack stack;
  /// How many words all runs have taken from the random stream.
  uint64_t draws;
  Pool pool;
  char message[2048];
};

inline Core &coreOf(State *state) { return *static_cast<Core *>(state); }

/// Ends the run, or the creation of the context, with the message written so far.
[[noreturn, gnu::cold]] void unwind(Core &core, eddy_status status);

/// What a `{}` in a message stands for.
struct Mention {
  Mention(const char *text) : text(text) {}
  template <typename Integer>
    requires(__is_integral(Integer))
  Mention(Integer number)
      : isNegative(number < 0), magnitude(number < 0 ? -static_cast<uint64_t>(number) : number) {}

  const char *text = nullptr;
  bool isNegative = false;
  uint64_t magnitude = 0;
};

/// Like `snprintf`, which not every target has. Returns the length that it wrote.
size_t format(char *text, size_t room, const char *pattern, const Mention *mentions);

/// Adds to the message as much as fits.
[[gnu::cold]] void appendAll(Core &core, const char *pattern, const Mention *mentions);
[[gnu::cold]] void append(Core &core, const char *pattern, auto... values) {
  const Mention mentions[] = {values..., ""};
  appendAll(core, pattern, mentions);
}

/// Adds to the message, and unwinds.
[[noreturn, gnu::cold]] void fail(Core &core, eddy_status status, const char *pattern,
                                  auto... values) {
  append(core, pattern, values...);
  unwind(core, status);
}

[[gnu::cold]] void appendShape(Core &core, const int64_t *dims, int64_t rank);

inline bool isCancelled(const State &state) {
  return __atomic_load_n(&state.cancelled, __ATOMIC_RELAXED) != 0;
}

/// The memory that `eddy_rt_grow` or `eddy_rt_append` returns: the tensor's own, or a new block
/// that is not yet filled.
Storage roomToGrow(Core &core, Block *owner, void *data, int64_t bytes, int64_t newBytes,
                   bool appends);

/// Consumes a sequence, and returns an equal one that has a count of one.
Block *unshareSequence(Core &core, Block *sequence);

/// The copying that joins a sequence: each of `outer` rows gets a piece from every item.
struct Join {
  char *result;
  const char *slots;
  /// 0 if the result is empty.
  int64_t length;
  int64_t stride;
  /// Of the items; -1 if they are stacked.
  int64_t axis;
  int64_t outer;
  int64_t innerBytes;
  int64_t rowBytes;

  const Slot &item(int64_t position) const {
    return *reinterpret_cast<const Slot *>(slots + (position * stride));
  }
  int64_t pieceBytes(int64_t position) const {
    return (axis < 0 ? 1 : item(position).dims[axis]) * innerBytes;
  }
};

/// Does all of `eddy_rt_sequence_join` but the copying.
Join prepareJoin(Core &core, const Block *sequence, int64_t elementBytes, int64_t axis, bool stacks,
                 const char *where, Slot &result);

} // namespace eddy::runtime
