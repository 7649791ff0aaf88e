// From the caller's values to the main function's slots.
#include "runtime/core/Context.h"
#include "runtime/core/ElementTypes.h"

#include <string.h>

namespace eddy::runtime {
namespace {

const char *kindName(int32_t kind) {
  switch (kind) {
  case EDDY_TENSOR:
    return "a tensor";
  case EDDY_SEQUENCE:
    return "a sequence";
  case EDDY_OPTIONAL:
    return "an optional";
  case EDDY_MAP:
    return "a map";
  default:
    return "a value of no known kind";
  }
}

bool holdsOnlyZerosAndOnes(const void *data, int64_t bytes) {
  uint8_t all = 0;
  for (int64_t index = 0; index < bytes; ++index)
    all |= static_cast<const uint8_t *>(data)[index];
  return all <= 1;
}

/// Takes the value given for one port.
class InputReader {
public:
  InputReader(Context &context, const eddy_port &port) : context(context), port(port) {}

  /// Fills the port's slots, and returns the block made for them, if any.
  Block *read(const eddy_value *value, Slot *slot) {
    if (!value && !port.optional)
      fail(blame(), EDDY_INVALID_ARGUMENT, "is a null pointer");
    if (!port.optional && port.kind == EDDY_TENSOR)
      return readTensor(*value, *slot);
    if (!port.optional)
      return slot->owner = readSequence(*value);

    eddy_value wrapped = eddy_optional(value);
    if (!value || value->kind != EDDY_OPTIONAL)
      value = &wrapped;
    expectItems(*value, EDDY_OPTIONAL);
    if (value->count > 1)
      fail(blame(), EDDY_INVALID_INPUT, "is an optional with {} items", value->count);
    if (!hasFlagSlot(port))
      return slot->owner = readItems(*value);
    static constexpr bool kFlags[] = {false, true};
    slot[0].data = const_cast<bool *>(&kFlags[value->count]);
    return slot[1].owner = value->count ? readSequence(*value->items) : readItems(*value);
  }

private:
  /// Starts a message with its subject.
  [[gnu::cold]] Context &blame() {
    if (item >= 0 && port.kind == EDDY_SEQUENCE)
      append(context, "item {} of ", item);
    append(context, "input '{}' ", port.name);
    return context;
  }

  void expectKind(const eddy_value &value, int32_t kind) {
    if (value.kind != kind)
      fail(blame(), EDDY_INVALID_INPUT, "must be {}, but is {}", kindName(kind),
           kindName(value.kind));
  }

  void expectItems(const eddy_value &value, int32_t kind) {
    expectKind(value, kind);
    if (value.count > 0 && !value.items)
      fail(blame(), EDDY_INVALID_INPUT, "has {} items, but a null pointer to them", value.count);
  }

  Block *readSequence(const eddy_value &value) {
    expectItems(value, EDDY_SEQUENCE);
    return readItems(value);
  }

  Block *readItems(const eddy_value &value) {
    Block *sequence = eddy_rt_sequence_empty(&context);
    for (item = 0; static_cast<size_t>(item) < value.count; ++item) {
      Slot slot;
      slot.owner = readTensor(value.items[item], slot);
      sequence = eddy_rt_sequence_insert(&context, sequence, item, &slot);
    }
    return sequence;
  }

  /// Leaves the slot's owner alone, and returns the block that holds a copy if one was needed.
  Block *readTensor(const eddy_value &value, Slot &slot) {
    expectKind(value, EDDY_TENSOR);
    if (value.type != port.type)
      fail(blame(), EDDY_INVALID_INPUT, "must be {}, but is {}", elementType(port.type).name,
           elementType(value.type).name);
    bool mayBeOnGpu = context.model->accelerator && port.type != EDDY_STRING;
    if (value.device != EDDY_DEVICE_HOST && (value.device != EDDY_DEVICE_CUDA || !mayBeOnGpu))
      fail(blame(), EDDY_INVALID_INPUT, "must be in host memory");
    int64_t bytes = readShape(value, slot) * elementBytes();
    if (bytes > Pool::kMaxBytes)
      fail(blame(), EDDY_INVALID_INPUT, "has more elements than this target can address");
    if (bytes > 0 && !value.data)
      fail(blame(), EDDY_INVALID_INPUT, "has elements, but a null pointer to them");

    slot.data = bytes > 0 ? const_cast<void *>(value.data) : context.arena;
    return value.device == EDDY_DEVICE_CUDA && bytes > 0 ? readFromGpu(slot, bytes)
                                                         : convert(slot, bytes);
  }

  /// One for a packed element.
  int64_t elementBytes() const { return (elementType(port.type).bits + 7) / 8; }

  bool isAligned(const Slot &slot) const {
    return (reinterpret_cast<uintptr_t>(slot.data) & (elementBytes() - 1)) == 0;
  }

  Block *convert(Slot &slot, int64_t bytes) {
    if (elementType(port.type).bits < 8)
      return unpack(slot, bytes);
    if (port.type == EDDY_STRING)
      return intern(slot, bytes / int64_t{sizeof(eddy_string)});
    if (isAligned(slot) && (port.type != EDDY_BOOL || holdsOnlyZerosAndOnes(slot.data, bytes)))
      return nullptr;
    return copy(slot, bytes);
  }

  /// Elements that may need converting take the way through the host.
  [[gnu::cold]] Block *readFromGpu(Slot &slot, int64_t bytes) {
    const Accelerator &gpu = *context.model->accelerator;
    if (!gpu.holds(context, slot.data))
      fail(blame(), EDDY_INVALID_INPUT, "is not in the memory of GPU {}", context.options.gpu);
    int64_t bits = elementType(port.type).bits;
    if (bits >= 8 && port.type != EDDY_BOOL && isAligned(slot))
      return nullptr;
    Block *fetched = gpu.fetch(context, slot.data, bits < 8 ? (bytes * bits + 7) / 8 : bytes);
    slot.data = header(fetched)->data();
    Block *converted = convert(slot, bytes);
    if (converted)
      context.pool.release(fetched);
    return converted ? converted : fetched;
  }

  /// Kernels need aligned elements, and bools that are zero or one.
  [[gnu::cold]] Block *copy(Slot &slot, int64_t bytes) {
    Header *block = header(eddy_rt_allocate(&context, bytes));
    slot.data = memcpy(block->data(), slot.data, bytes);
    if (port.type == EDDY_BOOL)
      for (int64_t index = 0; index < bytes; ++index)
        block->data()[index] = block->data()[index] ? 1 : 0;
    return block;
  }

  [[gnu::cold]] Block *unpack(Slot &slot, int64_t count) {
    Header *block = header(eddy_rt_allocate(&context, count));
    for (int64_t index = 0; index < count; ++index)
      block->data()[index] = packedElement(port.type, slot.data, index);
    slot.data = block->data();
    return block;
  }

  [[gnu::cold]] Block *intern(Slot &slot, int64_t count) {
    Header *block = header(eddy_rt_allocate(&context, count * int64_t{sizeof(int64_t)}));
    for (int64_t index = 0; index < count; ++index) {
      eddy_string text;
      memcpy(&text, static_cast<const char *>(slot.data) + index * sizeof text, sizeof text);
      if (text.length > (text.data ? Pool::kMaxBytes : 0))
        fail(blame(), EDDY_INVALID_INPUT, "has a string of {} bytes at position {}{}", text.length,
             index, text.data ? "" : ", but a null pointer to them");
      reinterpret_cast<int64_t *>(block->data())[index] = context.model->intern(context, text);
    }
    slot.data = block->data();
    return block;
  }

  /// Returns the number of elements.
  int64_t readShape(const eddy_value &value, Slot &slot) {
    if (value.rank < 0 || value.rank > kMaxRank)
      fail(blame(), EDDY_INVALID_INPUT, "has rank {}, outside 0 to {}", value.rank, kMaxRank);
    if (value.rank > 0 && !value.dims)
      fail(blame(), EDDY_INVALID_INPUT, "has rank {}, but a null pointer to its dims", value.rank);
    if (port.rank == 0) {
      // Programs for onnxruntime often pass a scalar with the shape [1].
      for (int32_t axis = 0; axis < value.rank; ++axis)
        if (value.dims[axis] != 1)
          refuseShape(value);
      slot.rank = 0;
      return 1;
    }
    if (port.rank > 0 && value.rank != port.rank)
      refuseShape(value);

    // Strides are products of dims too, so a zero does not excuse an overflow of the others.
    int64_t count = 1;
    bool empty = false;
    slot.rank = value.rank;
    for (int32_t axis = 0; axis < value.rank; ++axis) {
      int64_t size = slot.dims[axis] = value.dims[axis];
      if (port.rank >= 0 && port.dims[axis].size >= 0 && size != port.dims[axis].size)
        refuseShape(value);
      empty |= size == 0;
      if (size < 0 || __builtin_mul_overflow(count, size ? size : 1, &count) ||
          count > kMaxElements) {
        append(blame(), "has the impossible shape ");
        appendShape(context, value.dims, value.rank);
        unwind(context, EDDY_INVALID_INPUT);
      }
    }
    return empty ? 0 : count;
  }

  [[noreturn, gnu::cold]] void refuseShape(const eddy_value &value) {
    append(blame(), "must have shape [");
    for (int32_t axis = 0; axis < port.rank; ++axis) {
      const eddy_dimension &dimension = port.dims[axis];
      const char *separator = axis ? ", " : "";
      if (dimension.size >= 0)
        append(context, "{}{}", separator, dimension.size);
      else
        append(context, "{}{}", separator, *dimension.name ? dimension.name : "?");
    }
    append(context, "], but has ");
    appendShape(context, value.dims, value.rank);
    unwind(context, EDDY_INVALID_INPUT);
  }

  Context &context;
  const eddy_port &port;
  int64_t item = -1;
};

} // namespace

Block *readHostTensor(Context &context, const eddy_port &port, const eddy_value &value,
                      Slot &slot) {
  if (value.device != EDDY_DEVICE_HOST)
    fail(context, EDDY_INVALID_INPUT, "input '{}' must be in host memory", port.name);
  return InputReader(context, port).read(&value, &slot);
}

void takeInputs(Context &context, const eddy_value *const *inputs) {
  const eddy_signature &signature = context.model->signature;
  auto count = static_cast<int64_t>(signature.input_count);
  context.inputs = nullptr;
  Slot *slot = context.inputSlots;
  for (int64_t index = 0; index < count; ++index) {
    const eddy_port &port = signature.inputs[index];
    if (Block *made = InputReader(context, port).read(inputs[index], slot)) {
      if (!context.inputs)
        context.inputs = eddy_rt_record(&context, count, count * kFieldBytes);
      header(context.inputs)->held(index) = made;
    }
    slot += 1 + hasFlagSlot(port);
  }
}

} // namespace eddy::runtime
