// From the main function's slots to the caller's values.
#include "runtime/core/Context.h"
#include "runtime/core/ElementTypes.h"

#include <string.h>

namespace eddy::runtime {
namespace {

Slot &itemAt(Block *sequence, int64_t position) {
  return *const_cast<Slot *>(eddy_rt_sequence_at(sequence, position));
}

/// Whether the caller sees elements of this type in another form than generated code does.
bool isConverted(int32_t type) { return type == EDDY_STRING || elementType(type).bits < 8; }

Header *copied(Context &context, const void *data, int64_t bytes) {
  Header *block = header(eddy_rt_allocate(&context, bytes));
  if (bytes > 0)
    memcpy(block->data(), data, bytes);
  return block;
}

[[gnu::cold]] Header *packed(Context &context, const uint8_t *elements, int64_t count,
                             int64_t bits) {
  int64_t bytes = (count * bits + 7) / 8;
  Header *block = header(eddy_rt_allocate(&context, bytes));
  auto *data = static_cast<uint8_t *>(memset(block->data(), 0, bytes));
  for (int64_t index = 0; index < count; ++index)
    data[index * bits / 8] |= (elements[index] & ((1 << bits) - 1)) << (index * bits % 8);
  return block;
}

/// The block holds the `eddy_string`s and then their bytes.
[[gnu::cold]] Header *spelledOut(Context &context, const int64_t *handles, int64_t count) {
  uint64_t bytes = count * sizeof(eddy_string);
  for (int64_t index = 0; index < count && bytes <= Pool::kMaxBytes; ++index)
    bytes += stringOf(context, handles[index]).length;
  Header *block = header(eddy_rt_allocate(&context, static_cast<int64_t>(bytes)));
  auto *strings = reinterpret_cast<eddy_string *>(block->data());
  char *next = reinterpret_cast<char *>(strings + count);
  for (int64_t index = 0; index < count; ++index) {
    auto [data, length] = stringOf(context, handles[index]);
    strings[index] = {static_cast<char *>(memcpy(next, data, length)), length};
    next += length;
  }
  return block;
}

/// A tensor without an owner may lie in an input or in the arena, which do not last.
void makePublic(Context &context, Slot &tensor, int32_t type) {
  if (tensor.owner && !isConverted(type))
    return;
  int64_t count = elementCount(tensor.dims, tensor.rank);
  int64_t bits = elementType(type).bits;
  Header *block = nullptr;
  if (type == EDDY_STRING)
    block = spelledOut(context, static_cast<const int64_t *>(tensor.data), count);
  else if (bits < 8)
    block = packed(context, static_cast<const uint8_t *>(tensor.data), count, bits);
  else
    block = copied(context, tensor.data, count * (bits / 8));
  context.pool.release(tensor.owner);
  tensor.owner = block;
  tensor.data = block->data();
}

/// Gives every tensor an owner and its public form, and returns the bytes that describing the
/// outputs takes.
int64_t prepare(Context &context) {
  constexpr int64_t kValueBytes = sizeof(eddy_value);
  constexpr int64_t kDimBytes = sizeof(int64_t);
  const Model &model = *context.model;
  int64_t bytes = 0;
  Slot *slot = context.outputSlots;
  for (size_t index = 0; index < model.signature.output_count; ++index, ++slot) {
    const eddy_port &port = model.signature.outputs[index];
    if (isPlainTensor(model, index)) {
      makePublic(context, *slot, port.type);
      bytes += slot->rank * kDimBytes;
      continue;
    }
    slot += hasFlagSlot(port);
    // Two outputs may be one sequence, whose items must not be converted twice.
    if (isConverted(port.type))
      slot->owner = unshareSequence(context, slot->owner);
    int64_t length = eddy_rt_sequence_length(slot->owner);
    bytes += (length + 1) * kValueBytes;
    for (int64_t position = 0; position < length; ++position)
      makePublic(context, itemAt(slot->owner, position), port.type);
  }
  return bytes;
}

/// Builds values, with their dims and items in memory that `prepare` has measured.
class Describer {
public:
  Describer(const Context &context, char *memory) : context(context), next(memory) {}

  /// The slot is reused by the next run, so its dims are copied.
  eddy_value tensor(const Slot &slot, int32_t type) {
    auto *dims = take<int64_t>(slot.rank);
    for (int64_t axis = 0; axis < slot.rank; ++axis)
      dims[axis] = slot.dims[axis];
    return describe(slot, type, dims);
  }

  eddy_value sequence(Block *block, int32_t type) {
    int64_t length = eddy_rt_sequence_length(block);
    auto *items = take<eddy_value>(length);
    for (int64_t position = 0; position < length; ++position) {
      const Slot &item = itemAt(block, position);
      items[position] = describe(item, type, item.dims);
    }
    return eddy_sequence(length, items);
  }

  eddy_value optional(const eddy_value &item) {
    return eddy_optional(&(*take<eddy_value>(1) = item));
  }

private:
  eddy_value describe(const Slot &slot, int32_t type, const int64_t *dims) const {
    eddy_value value = eddy_tensor(type, static_cast<int32_t>(slot.rank), dims, slot.data);
    value.device = outputDevice(context, type);
    return value;
  }

  template <typename T>
  T *take(int64_t count) {
    auto *taken = reinterpret_cast<T *>(next);
    next += count * sizeof(T);
    return taken;
  }

  const Context &context;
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

int32_t outputDevice(const Context &context, int32_t type) {
  return isConverted(type) ? int32_t{EDDY_DEVICE_HOST} : context.options.output_device;
}

Block *publishOutputs(Context &context, eddy_value *const *outputs) {
  const Model &model = *context.model;
  auto count = static_cast<int64_t>(model.signature.output_count);
  int64_t ownerBytes = count * kFieldBytes;
  Header *record = header(eddy_rt_record(&context, count, ownerBytes + prepare(context)));

  Describer describer(context, record->data() + ownerBytes);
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
