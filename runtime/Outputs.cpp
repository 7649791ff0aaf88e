// From the main function's slots to the caller's values.
#include "runtime/Context.h"
#include "runtime/ElementTypes.h"

#include <string.h>

namespace eddy::runtime {
namespace {

Slot &itemAt(Block *sequence, int64_t position) {
  return *const_cast<Slot *>(eddy_rt_sequence_at(sequence, position));
}

bool isPlainTensor(const Model &model, size_t output) {
  const eddy_port &port = model.signature.outputs[output];
  return port.kind == EDDY_TENSOR && !port.optional && !model.boxed[output];
}

/// A tensor without an owner may lie in an input or in the arena, which do not last.
void makeOwned(Context &context, Slot &tensor, int32_t type) {
  if (tensor.owner)
    return;
  int64_t bytes = elementType(type).bits / 8;
  for (int64_t axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.dims[axis];
  Header *copy = header(eddy_rt_allocate(&context, bytes));
  if (bytes > 0)
    memcpy(copy->data(), tensor.data, bytes);
  tensor.owner = copy;
  tensor.data = copy->data();
}

/// Gives every tensor an owner, and returns the bytes that describing the outputs takes.
int64_t prepare(Context &context) {
  constexpr int64_t kValueBytes = sizeof(eddy_value);
  constexpr int64_t kDimBytes = sizeof(int64_t);
  const Model &model = *context.model;
  int64_t bytes = 0;
  Slot *slot = context.outputSlots;
  for (size_t index = 0; index < model.signature.output_count; ++index, ++slot) {
    const eddy_port &port = model.signature.outputs[index];
    if (isPlainTensor(model, index)) {
      makeOwned(context, *slot, port.type);
      bytes += slot->rank * kDimBytes;
      continue;
    }
    slot += hasFlagSlot(port);
    int64_t length = eddy_rt_sequence_length(slot->owner);
    bytes += (length + 1) * kValueBytes;
    for (int64_t position = 0; position < length; ++position)
      makeOwned(context, itemAt(slot->owner, position), port.type);
  }
  return bytes;
}

/// Builds values, with their dims and items in memory that `prepare` has measured.
class Describer {
public:
  explicit Describer(char *memory) : next(memory) {}

  /// The slot is reused by the next run, so its dims are copied.
  eddy_value tensor(const Slot &slot, int32_t type) {
    auto *dims = take<int64_t>(slot.rank);
    for (int64_t axis = 0; axis < slot.rank; ++axis)
      dims[axis] = slot.dims[axis];
    return eddy_tensor(type, static_cast<int32_t>(slot.rank), dims, slot.data);
  }

  eddy_value sequence(Block *block, int32_t type) {
    int64_t length = eddy_rt_sequence_length(block);
    auto *items = take<eddy_value>(length);
    for (int64_t position = 0; position < length; ++position) {
      const Slot &item = itemAt(block, position);
      items[position] = eddy_tensor(type, static_cast<int32_t>(item.rank), item.dims, item.data);
    }
    return eddy_sequence(length, items);
  }

  eddy_value optional(const eddy_value &item) {
    return eddy_optional(&(*take<eddy_value>(1) = item));
  }

private:
  template <typename T>
  T *take(int64_t count) {
    auto *taken = reinterpret_cast<T *>(next);
    next += count * sizeof(T);
    return taken;
  }

  char *next;
};

/// For an output that the main function returns as a sequence, after a flag if it has one.
eddy_value describeHeld(Describer &describer, const eddy_port &port, const Slot *slot) {
  eddy_value sequence = describer.sequence(slot->owner, port.type);
  if (hasFlagSlot(port)) {
    bool present = *static_cast<const bool *>(slot[-1].data);
    return present ? describer.optional(sequence) : eddy_optional(nullptr);
  }
  if (port.optional)
    return eddy_optional(sequence.count ? sequence.items : nullptr);
  return port.kind == EDDY_SEQUENCE ? sequence : sequence.items[0];
}

} // namespace

Block *publishOutputs(Context &context, eddy_value *const *outputs) {
  const Model &model = *context.model;
  auto count = static_cast<int64_t>(model.signature.output_count);
  int64_t ownerBytes = count * kPointerBytes;
  Header *record = header(eddy_rt_record(&context, count, ownerBytes + prepare(context)));

  Describer describer(record->data() + ownerBytes);
  const Slot *slot = context.outputSlots;
  for (int64_t index = 0; index < count; ++index, ++slot) {
    const eddy_port &port = model.signature.outputs[index];
    slot += hasFlagSlot(port);
    record->held(index) = slot->owner;
    if (outputs[index])
      *outputs[index] = isPlainTensor(model, index) ? describer.tensor(*slot, port.type)
                                                    : describeHeld(describer, port, slot);
    if (hasFlagSlot(port))
      context.pool.release(slot[-1].owner);
  }
  return record;
}

} // namespace eddy::runtime
