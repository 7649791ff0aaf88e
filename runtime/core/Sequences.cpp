// A sequence is a block of slots, each cut short behind the dims of the item of highest rank.
#include "runtime/core/Core.h"

#include <string.h>

namespace eddy::runtime {
namespace {

int64_t slotBytes(int64_t rank) {
  return static_cast<int64_t>(offsetof(Slot, dims) + (rank * sizeof(int64_t)));
}

Slot *slotAt(const Block *sequence, int64_t position) {
  return reinterpret_cast<Slot *>(&header(sequence)->held(position));
}

/// Consumes a sequence and returns an equal one that has a count of one and room for `length`
/// slots of at least `stride` bytes.
Header *makeWritable(State *state, Header *sequence, int64_t length, int64_t stride) {
  stride = stride > sequence->stride ? stride : sequence->stride;
  if (sequence->count == 1 && stride == sequence->stride && length * stride <= sequence->capacity) {
    unpoison(slotAt(sequence, sequence->length), (length - sequence->length) * stride);
    return sequence;
  }
  Header *copy = header(eddy_rt_allocate(state, 2 * length * stride));
  poison(copy->data() + (length * stride), length * stride);
  copy->length = sequence->length;
  copy->stride = stride;
  for (int64_t position = 0; position < copy->length; ++position) {
    memcpy(slotAt(copy, position), slotAt(sequence, position), sequence->stride);
    if (Block *owner = copy->held(position))
      ++owner->count;
  }
  coreOf(state).pool.release(sequence);
  return copy;
}

bool addsNothing(const Slot &item, int64_t axis) {
  return axis >= 0 && axis < item.rank && item.dims[axis] == 0;
}

/// The first item that is not empty along axis `free`, or else the first. Fails unless each other
/// such item has the same shape, apart from that axis.
const Slot &checkJoinable(Core &core, const Block *sequence, int64_t free, const char *where) {
  int64_t length = header(sequence)->length;
  int64_t leader = 0;
  while (leader < length && addsNothing(*slotAt(sequence, leader), free))
    ++leader;
  leader = leader == length ? 0 : leader;
  const Slot &first = *slotAt(sequence, leader);
  for (int64_t position = 0; position < length; ++position) {
    const Slot &item = *slotAt(sequence, position);
    bool fits = item.rank == first.rank;
    for (int64_t axis = 0; fits && axis < first.rank; ++axis)
      fits = axis == free || item.dims[axis] == first.dims[axis] || addsNothing(item, free);
    if (fits)
      continue;
    append(core, "{}: cannot join item {} of shape ", where, leader);
    appendShape(core, first.dims, first.rank);
    append(core, " with item {} of shape ", position);
    appendShape(core, item.dims, item.rank);
    unwind(core, EDDY_NODE_FAILED);
  }
  return first;
}

/// Sets the rank and dims of a join, and returns its axis, which is not negative.
int64_t shapeJoin(Core &core, const Block *sequence, int64_t axis, bool stacks, const char *where,
                  Slot &result) {
  int64_t length = header(sequence)->length;
  if (length == 0)
    fail(core, EDDY_NODE_FAILED, "{}: cannot join an empty sequence", where);
  const Slot &first = *slotAt(sequence, 0);
  result.rank = first.rank + stacks;
  if (axis < -result.rank || axis >= result.rank || result.rank > kMaxRank)
    fail(core, EDDY_NODE_FAILED, "{}: cannot join items of rank {} along axis {}", where,
         first.rank, axis);
  axis += axis < 0 ? result.rank : 0;
  const Slot &leader = checkJoinable(core, sequence, stacks ? -1 : axis, where);

  for (int64_t from = 0; from < leader.rank; ++from)
    result.dims[from + (stacks && from >= axis)] = leader.dims[from];
  int64_t &total = result.dims[axis] = 0;
  for (int64_t position = 0; position < length; ++position)
    if (__builtin_add_overflow(total, stacks ? 1 : slotAt(sequence, position)->dims[axis],
                               &total) ||
        total > kMaxElements)
      fail(core, EDDY_NODE_FAILED, "{}: the joined axis is too long", where);
  return axis;
}

} // namespace

Block *unshareSequence(Core &core, Block *sequence) {
  return makeWritable(&core, header(sequence), sequence->length, 0);
}

Block *eddy_rt_sequence_empty(State *state) {
  Header *sequence = header(eddy_rt_allocate(state, 0));
  sequence->stride = slotBytes(0);
  return sequence;
}

int64_t eddy_rt_sequence_length(const Block *sequence) { return header(sequence)->length; }

const Slot *eddy_rt_sequence_at(const Block *sequence, int64_t position) {
  return slotAt(sequence, position);
}

Block *eddy_rt_sequence_insert(State *state, Block *sequence, int64_t position, const Slot *item) {
  // The item may have been lent by this very sequence.
  Slot saved;
  int64_t bytes = slotBytes(item->rank);
  memcpy(&saved, item, bytes);

  Header *result = makeWritable(state, header(sequence), header(sequence)->length + 1, bytes);
  if (int64_t behind = result->length++ - position)
    memmove(slotAt(result, position + 1), slotAt(result, position), behind * result->stride);
  memcpy(slotAt(result, position), &saved, bytes);
  return result;
}

Block *eddy_rt_sequence_erase(State *state, Block *sequence, int64_t position) {
  Header *result = makeWritable(state, header(sequence), header(sequence)->length, 0);
  coreOf(state).pool.release(result->held(position));
  int64_t behind = --result->length - position;
  memmove(slotAt(result, position), slotAt(result, position + 1), behind * result->stride);
  return result;
}

Join prepareJoin(Core &core, const Block *sequence, int64_t elementBytes, int64_t axis, bool stacks,
                 const char *where, Slot &result) {
  axis = shapeJoin(core, sequence, axis, stacks, where, result);
  int64_t outer = elementCount(result.dims, axis);
  int64_t innerBytes = elementCount(result.dims + axis + 1, result.rank - axis - 1) * elementBytes;
  int64_t bytes = 0;
  bool overflows = __builtin_mul_overflow(outer * innerBytes, result.dims[axis], &bytes);
  result.owner = eddy_rt_allocate(&core, overflows ? -1 : bytes);
  result.data = header(result.owner)->data();
  if (bytes == 0)
    return {};
  return {.result = header(result.owner)->data(),
          .slots = header(sequence)->data(),
          .length = sequence->length,
          .stride = header(sequence)->stride,
          .axis = stacks ? -1 : axis,
          .outer = outer,
          .innerBytes = innerBytes,
          .rowBytes = innerBytes * result.dims[axis]};
}

void eddy_rt_sequence_join(State *state, const Block *sequence, int64_t elementBytes, int64_t axis,
                           int64_t newAxis, const char *where, Slot *result) {
  Join join =
      prepareJoin(coreOf(state), sequence, elementBytes, axis, newAxis != 0, where, *result);
  char *out = join.result;
  for (int64_t row = 0; row < join.outer; ++row)
    for (int64_t position = 0; position < join.length; ++position) {
      int64_t bytes = join.pieceBytes(position);
      if (bytes > 0)
        memcpy(out, static_cast<const char *>(join.item(position).data) + (row * bytes), bytes);
      out += bytes;
    }
}

} // namespace eddy::runtime
