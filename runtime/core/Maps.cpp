#include "runtime/core/Context.h"
#include "runtime/core/ElementTypes.h"

#include <string.h>

namespace eddy::runtime {
namespace {

/// Hands out the data of a block whose size has been measured.
struct Carver {
  template <typename T>
  T *take(size_t count) {
    auto *taken = reinterpret_cast<T *>(next);
    next += count * sizeof(T);
    return taken;
  }

  char *next;
};

bool isMapSequence(const eddy_port &port) {
  return eddy_key_type(&port) && eddy_value_kind(&port) == EDDY_SEQUENCE;
}

/// How many ports of the model's own signature stand for one of the caller's.
size_t partCount(const eddy_port &port) {
  return isMapSequence(port) ? 3 : eddy_key_type(&port) ? 2 : 1;
}

int64_t elementBytes(int32_t type) { return elementType(type).bits / 8; }

size_t paddedBytes(int32_t type, int64_t count) { return (count * elementBytes(type) + 7) & ~7; }

int64_t lengthOf(const eddy_value &map) { return map.items[0].dims[0]; }

void checkVector(Context &context, const eddy_port &port, const eddy_value &vector, int32_t type,
                 const char *role) {
  if (vector.kind != EDDY_TENSOR || vector.rank != 1 || !vector.dims || vector.dims[0] < 0 ||
      vector.dims[0] > kMaxElements || vector.device != EDDY_DEVICE_HOST ||
      (vector.dims[0] > 0 && !vector.data))
    fail(context, EDDY_INVALID_INPUT, "the {} of input '{}' must be a vector in host memory", role,
         port.name);
  if (vector.type != type)
    fail(context, EDDY_INVALID_INPUT, "the {} of input '{}' must be {}, but are {}", role,
         port.name, elementType(type).name, elementType(vector.type).name);
}

void checkMap(Context &context, const eddy_port &port, const eddy_value &map) {
  if (map.kind != EDDY_MAP || map.count != 2 || !map.items)
    fail(context, EDDY_INVALID_INPUT, "input '{}' must be a {}", port.name,
         isMapSequence(port) ? "sequence of maps" : "map");
  checkVector(context, port, map.items[0], eddy_key_type(&port), "keys");
  checkVector(context, port, map.items[1], port.type, "values");
  if (lengthOf(map) != map.items[1].dims[0])
    fail(context, EDDY_INVALID_INPUT, "input '{}' has {} keys, but {} values", port.name,
         lengthOf(map), map.items[1].dims[0]);
}

/// Returns the number of entries in all its maps.
int64_t checkMaps(Context &context, const eddy_port &port, const eddy_value &sequence) {
  if (sequence.kind != EDDY_SEQUENCE || (sequence.count > 0 && !sequence.items))
    fail(context, EDDY_INVALID_INPUT, "input '{}' must be a sequence of maps", port.name);
  int64_t total = 0;
  for (size_t item = 0; item < sequence.count; ++item) {
    checkMap(context, port, sequence.items[item]);
    total += lengthOf(sequence.items[item]);
    if (total > kMaxElements)
      fail(context, EDDY_INVALID_INPUT, "input '{}' has too many entries", port.name);
  }
  return total;
}

/// Returns a block that starts with the three vectors of a sequence of maps.
Block *joinMaps(Context &context, const eddy_port &port, const eddy_value &sequence) {
  int64_t total = checkMaps(context, port, sequence);
  auto count = static_cast<int64_t>(sequence.count);
  const int32_t types[] = {eddy_key_type(&port), EDDY_INT64, port.type};
  const int64_t lengths[] = {total, count, total};
  size_t bytes = 3 * sizeof(eddy_value) + sizeof lengths;
  for (int part = 0; part < 3; ++part)
    bytes += paddedBytes(types[part], lengths[part]);
  Block *block = eddy_rt_allocate(&context, static_cast<int64_t>(bytes));
  Carver memory{header(block)->data()};
  auto *vectors = memory.take<eddy_value>(3);
  char *data[3];
  for (int part = 0; part < 3; ++part) {
    const int64_t &length = *memory.take<int64_t>(1) = lengths[part];
    data[part] = memory.take<char>(paddedBytes(types[part], length));
    vectors[part] = eddy_tensor(types[part], 1, &length, data[part]);
  }
  int64_t end = 0;
  for (int64_t item = 0; item < count; ++item) {
    const eddy_value &map = sequence.items[item];
    for (int side = 0; side < 2 && lengthOf(map) > 0; ++side) {
      int64_t width = elementBytes(map.items[side].type);
      memcpy(data[2 * side] + end * width, map.items[side].data, lengthOf(map) * width);
    }
    reinterpret_cast<int64_t *>(data[1])[item] = end += lengthOf(map);
  }
  return block;
}

eddy_value sliceOf(eddy_value vector, int64_t start, const int64_t &length) {
  vector.data = static_cast<const char *>(vector.data) + start * elementBytes(vector.type);
  vector.dims = &length;
  return vector;
}

constexpr size_t kBytesPerMap = 3 * sizeof(eddy_value) + sizeof(int64_t);

/// Returns a block that starts with the maps of a sequence, which point into its three vectors.
Block *splitMaps(Context &context, const eddy_value *vectors) {
  int64_t count = vectors[1].dims[0];
  const auto *ends = static_cast<const int64_t *>(vectors[1].data);
  Block *fetched = nullptr;
  if (vectors[1].device != EDDY_DEVICE_HOST) {
    fetched = context.model->accelerator->fetch(context, ends, count * elementBytes(EDDY_INT64));
    ends = reinterpret_cast<const int64_t *>(header(fetched)->data());
  }
  Block *block = eddy_rt_allocate(&context, count * int64_t{kBytesPerMap});
  Carver memory{header(block)->data()};
  auto *maps = memory.take<eddy_value>(count);
  for (int64_t item = 0, start = 0; item < count; start = ends[item++]) {
    const int64_t &length = *memory.take<int64_t>(1) = ends[item] - start;
    auto *items = memory.take<eddy_value>(2);
    items[0] = sliceOf(vectors[0], length > 0 ? start % vectors[0].dims[0] : 0, length);
    items[1] = sliceOf(vectors[2], start, length);
    maps[item] = eddy_map(items);
  }
  context.pool.release(fetched);
  return block;
}

/// A record with an owner for each port and one more, and then `bytes` to spare.
struct Record {
  Record(Context &context, size_t ports, size_t bytes) {
    auto owners = static_cast<int64_t>(ports + 1);
    block = header(
        eddy_rt_record(&context, owners, owners * kFieldBytes + static_cast<int64_t>(bytes)));
    spare = {block->data() + owners * kFieldBytes};
  }

  Block *&owner(size_t index) const { return block->held(static_cast<int64_t>(index)); }

  Header *block;
  Carver spare;
};

const eddy_value *valuesIn(Block *block) {
  return reinterpret_cast<const eddy_value *>(header(block)->data());
}

} // namespace

void eddy_rt_take_maps(Context &context, const eddy_value *const *inputs) {
  const eddy_signature &signature = context.model->maps->signature;
  size_t vectorCount = context.model->signature.input_count;
  Record record(context, signature.input_count, vectorCount * kFieldBytes);
  auto *pointers = record.spare.take<const eddy_value *>(vectorCount);
  const eddy_value **next = pointers;
  for (size_t index = 0; index < signature.input_count; ++index) {
    const eddy_port &port = signature.inputs[index];
    const eddy_value *parts = inputs[index];
    if (!parts)
      fail(context, EDDY_INVALID_ARGUMENT, "input '{}' is a null pointer", port.name);
    if (isMapSequence(port)) {
      parts = valuesIn(record.owner(index) = joinMaps(context, port, *parts));
    } else if (eddy_key_type(&port)) {
      checkMap(context, port, *parts);
      parts = parts->items;
    }
    for (size_t part = 0; part < partCount(port); ++part)
      *next++ = parts + part;
  }
  takeInputs(context, pointers);
  record.owner(signature.input_count) = context.inputs;
  context.inputs = record.block;
}

Block *eddy_rt_publish_maps(Context &context, eddy_value *const *outputs) {
  const eddy_signature &signature = context.model->maps->signature;
  size_t vectorCount = context.model->signature.output_count;
  Record record(context, signature.output_count, vectorCount * (sizeof(eddy_value) + kFieldBytes));
  auto *values = record.spare.take<eddy_value>(vectorCount);
  auto *pointers = record.spare.take<eddy_value *>(vectorCount);
  for (size_t index = 0; index < vectorCount; ++index)
    pointers[index] = values + index;
  record.owner(signature.output_count) = publishOutputs(context, pointers);

  const eddy_value *parts = values;
  for (size_t index = 0; index < signature.output_count; ++index) {
    if (outputs[index] && isMapSequence(signature.outputs[index]))
      record.owner(index) = splitMaps(context, parts);
    parts += partCount(signature.outputs[index]);
  }
  // Nothing fails from here on, so the caller's values may change.
  parts = values;
  for (size_t index = 0; index < signature.output_count; ++index) {
    const eddy_port &port = signature.outputs[index];
    if (Block *maps = record.owner(index))
      *outputs[index] = eddy_sequence(parts[1].dims[0], valuesIn(maps));
    else if (outputs[index])
      *outputs[index] = eddy_key_type(&port) ? eddy_map(parts) : *parts;
    parts += partCount(port);
  }
  return record.block;
}

} // namespace eddy::runtime
