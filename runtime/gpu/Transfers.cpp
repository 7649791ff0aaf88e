// Inputs on their way to the device, and outputs on their way to the caller.
#include "runtime/core/ElementTypes.h"
#include "runtime/gpu/Device.h"

#include <string.h>

namespace eddy::runtime::gpu {
namespace {

int64_t bytesOf(const Slot &tensor, int32_t type) {
  int64_t bytes = type == EDDY_STRING ? int64_t{sizeof(int64_t)} : (elementType(type).bits + 7) / 8;
  for (int64_t axis = 0; axis < tensor.rank; ++axis)
    bytes *= tensor.dims[axis];
  return bytes;
}

Address stage(Device &device, const void *data, int64_t bytes) {
  Address staged = take(device, device.inputs, bytes);
  if (bytes > 0)
    device.must(device.upload, staged, data, bytes, device.stream);
  return staged;
}

void uploadTensor(Device &device, Slot &tensor, int32_t type) {
  int64_t bytes = bytesOf(tensor, type);
  if (bytes == 0 || !holds(*device.owner, tensor.data))
    tensor.data = stage(device, tensor.data, bytes);
}

/// The device gets an image of the block. It keeps a count, so it is never changed or freed there.
Block *uploadSequence(Device &device, Slot &slot, int32_t type) {
  const Header *sequence = header(slot.owner);
  int64_t bytes = kBlockHeaderBytes + sequence->length * sequence->stride;
  Block *memory = eddy_rt_allocate(device.owner, bytes);
  auto *image = static_cast<Header *>(memcpy(header(memory)->data(), sequence, bytes));
  for (int64_t position = 0; position < image->length; ++position) {
    auto *item = const_cast<Slot *>(eddy_rt_sequence_at(image, position));
    item->owner = nullptr;
    uploadTensor(device, *item, type);
  }
  slot.owner = reinterpret_cast<Block *>(stage(device, image, bytes));
  return memory;
}

int64_t smaller(int64_t left, int64_t right) { return left < right ? left : right; }

int64_t memoryBytes(const Device &device) { return eddy_model_gpu.arenaBytes + device.heapBytes; }

/// What the outputs of a run have asked for.
struct Collection {
  Device &device;
  /// The next run's window.
  int64_t begin = INT64_MAX, end = 0;
  bool mustWait = false;

  void download(char *to, Address from, int64_t bytes) {
    const Window &window = device.window;
    int64_t offset = from - device.memory;
    if (offset >= 0 && offset < memoryBytes(device)) {
      begin = smaller(begin, offset);
      end = offset + bytes > end ? offset + bytes : end;
    }
    if (window.reads == window.lastReads && offset >= window.begin &&
        offset + bytes <= window.end) {
      memcpy(to, window.copy + (offset - window.begin), bytes);
      return;
    }
    device.must(device.download, to, from, bytes, device.stream);
    mustWait = true;
  }

  void finish() const {
    bool fits = begin < end && end - begin <= Window::kMostBytes;
    device.window = {fits ? begin : 0, fits ? end : 0, device.window.copy, 0, device.window.reads};
    if (mustWait)
      device.finishStream();
  }
};

/// Gives a tensor that lies on the device an owner here, and its elements where `target` says.
void collectTensor(Collection &all, Slot &tensor, int32_t type, int32_t target) {
  Device &device = all.device;
  int64_t bytes = bytesOf(tensor, type);
  auto source = static_cast<Address>(tensor.data);
  tensor.owner = eddy_rt_allocate(device.owner, target == EDDY_DEVICE_HOST ? bytes : 0);
  char *destination = target == EDDY_DEVICE_HOST
                          ? header(tensor.owner)->data()
                          : take(device, device.outputs[device.nextOutputs], bytes);
  tensor.data = destination;
  if (bytes > 0 && target == EDDY_DEVICE_HOST) {
    all.download(destination, source, bytes);
  } else if (bytes > 0) {
    device.must(device.copy, destination, source, bytes, device.stream);
    all.mustWait = true;
  }
}

Block *collectSequence(Collection &all, Block *remote, int32_t type, int32_t target) {
  Context &context = *all.device.owner;
  Block *start = fetch(context, remote, kBlockHeaderBytes);
  const auto *layout = reinterpret_cast<const Header *>(header(start)->data());
  int64_t length = layout->length, stride = layout->stride;
  Block *slots = fetch(context, header(remote)->data(), length * stride);
  Block *sequence = eddy_rt_sequence_empty(&context);
  for (int64_t position = 0; position < length; ++position) {
    Slot item;
    memcpy(&item, header(slots)->data() + position * stride, stride);
    collectTensor(all, item, type, target);
    sequence = eddy_rt_sequence_insert(&context, sequence, position, &item);
  }
  context.pool.release(start);
  context.pool.release(slots);
  return sequence;
}

} // namespace

bool holds(Context &context, const void *data) {
  unsigned type = 0;
  int ordinal = -1;
  int attributes[] = {cuda::kPointerMemoryType, cuda::kPointerDeviceOrdinal};
  void *values[] = {&type, &ordinal};
  // Memory that the driver does not know may give an error or zeros.
  return context.device->pointerAttributes.call(2, attributes, values,
                                                static_cast<Address>(const_cast<void *>(data))) ==
             cuda::kSuccess &&
         type == cuda::kDeviceMemory && ordinal == context.options.gpu;
}

Block *fetch(Context &context, const void *data, int64_t bytes) {
  Device &device = *context.device;
  Block *block = eddy_rt_allocate(&context, bytes);
  if (bytes > 0) {
    device.must(device.download, header(block)->data(),
                static_cast<Address>(const_cast<void *>(data)), bytes, device.stream);
    device.finishStream();
  }
  return block;
}

void readState(Device &device) {
  Window &window = device.window;
  device.must(device.download, device.mirror, device.state, device.mirrorBytes(), device.stream);
  window.end = smaller(window.end, memoryBytes(device));
  if (++window.reads == window.lastReads && window.begin < window.end)
    device.must(device.download, window.copy, device.memory + window.begin,
                window.end - window.begin, device.stream);
  device.finishStream();
}

Block *uploadInputs(Device &device) {
  Context &context = *device.owner;
  const eddy_signature &signature = context.model->signature;
  auto count = static_cast<int64_t>(signature.input_count);
  Block *images = eddy_rt_record(&context, count, count * kFieldBytes);
  reset(device, device.inputs);
  Slot *slot = context.inputSlots;
  for (int64_t index = 0; index < count; ++index, ++slot) {
    const eddy_port &port = signature.inputs[index];
    if (hasFlagSlot(port))
      uploadTensor(device, *slot++, EDDY_BOOL);
    if (port.optional || port.kind == EDDY_SEQUENCE)
      header(images)->held(index) = uploadSequence(device, *slot, port.type);
    else
      uploadTensor(device, *slot, port.type);
  }
  for (size_t state = 0; state < stateCount(*context.model); ++state, ++slot) {
    slot->owner = nullptr;
    uploadTensor(device, *slot, context.model->states->listed.ports[state].type);
  }
  return images;
}

void collectOutputs(Device &device) {
  Context &context = *device.owner;
  const eddy_signature &signature = context.model->signature;
  reset(device, device.outputs[device.nextOutputs]);
  Collection all{device};
  Slot *slot = context.outputSlots;
  memcpy(slot, device.mirror->mailbox(), outputSlotCount(*context.model) * sizeof(Slot));
  for (size_t index = 0; index < signature.output_count; ++index, ++slot) {
    const eddy_port &port = signature.outputs[index];
    int32_t target = outputDevice(context, port.type);
    if (hasFlagSlot(port))
      collectTensor(all, *slot++, EDDY_BOOL, EDDY_DEVICE_HOST);
    if (isPlainTensor(*context.model, index))
      collectTensor(all, *slot, port.type, target);
    else
      slot->owner = collectSequence(all, slot->owner, port.type, target);
  }
  for (size_t state = 0; state < stateCount(*context.model); ++state, ++slot)
    collectTensor(all, *slot, context.model->states->listed.ports[state].type, EDDY_DEVICE_HOST);
  all.finish();
}

} // namespace eddy::runtime::gpu
