#include "tools/eddyc/data/Protobuf.h"

#include "dialects/support/Error.h"
#include "runtime/core/ElementTypes.h"
#include "tools/eddyc/data/Elements.h"

#include <google/protobuf/unknown_field_set.h>
#include <llvm/ADT/Sequence.h>
#include <onnx/onnx-data.pb.h>

#include <set>

namespace eddy::cli {
namespace {

/// An entry of a typed field holds, in its low bytes, an element, half a complex one, or one byte
/// of packed ones.
template <typename T>
std::string lowBytes(const google::protobuf::RepeatedField<T> &field, int32_t type) {
  size_t width = std::clamp<size_t>(runtime::elementType(type).bits / 8, 1, sizeof(T));
  std::string bytes;
  for (const T &entry : field)
    bytes.append(reinterpret_cast<const char *>(&entry), width);
  return bytes;
}

eddy_value decode(const onnx::TensorProto &tensor, Values &values) {
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
    throw Error("its elements are in another file");
  int32_t type = tensor.data_type();
  std::vector<int64_t> dims(tensor.dims().begin(), tensor.dims().end());
  if (type == EDDY_STRING)
    return values.makeStrings(dims, {tensor.string_data().begin(), tensor.string_data().end()});
  // Only one of these fields is in use.
  std::string bytes = tensor.raw_data() + lowBytes(tensor.float_data(), type) +
                      lowBytes(tensor.double_data(), type) + lowBytes(tensor.int32_data(), type) +
                      lowBytes(tensor.int64_data(), type) + lowBytes(tensor.uint64_data(), type);
  return values.makeTensor(type, dims, std::move(bytes));
}

eddy_value decodeKeys(const onnx::MapProto &map, Values &values) {
  if (map.key_type() == EDDY_STRING)
    return values.makeStrings({map.string_keys_size()},
                              {map.string_keys().begin(), map.string_keys().end()});
  return values.makeTensor(EDDY_INT64, {map.keys_size()}, lowBytes(map.keys(), EDDY_INT64));
}

/// Each value is a tensor of its own.
eddy_value decode(const onnx::MapProto &map, const eddy_port &port, Values &values) {
  std::string bytes;
  for (const onnx::TensorProto &tensor : map.values().tensor_values()) {
    eddy_value value = decode(tensor, values);
    if (value.type != port.type || elementCount(value) != 1)
      throw Error("a value of its map must be one {}, but is {}",
                  runtime::elementType(port.type).name, typeText(value));
    bytes += bytesOf(value);
  }
  int64_t count = map.values().tensor_values_size();
  eddy_value keys = map.keys().empty() && map.string_keys().empty()
                        ? values.makeTensor(eddy_key_type(&port), {0}, "")
                        : decodeKeys(map, values);
  if (elementCount(keys) != count)
    throw Error("its map has {} keys, but {} values", elementCount(keys), count);
  std::set<std::string> seen;
  for (int64_t index : llvm::seq(count))
    if (!seen.insert(elementText(keys, index)).second)
      throw Error("its map has the key {} twice", elementText(keys, index));
  return values.makeMap(keys, values.makeTensor(port.type, {count}, std::move(bytes)));
}

eddy_value decode(const onnx::SequenceProto &sequence, const eddy_port &port, Values &values) {
  bool ofMaps = eddy_key_type(&port) != 0;
  if (!(ofMaps ? sequence.tensor_values().empty() : sequence.map_values().empty()) ||
      !sequence.sequence_values().empty() || !sequence.optional_values().empty() ||
      !sequence.sparse_tensor_values().empty())
    throw Error("its sequence must hold only {}", ofMaps ? "maps" : "tensors");
  std::vector<eddy_value> items;
  for (const onnx::TensorProto &tensor : sequence.tensor_values())
    items.push_back(decode(tensor, values));
  for (const onnx::MapProto &map : sequence.map_values())
    items.push_back(decode(map, port, values));
  return values.makeSequence(std::move(items));
}

/// Protobuf sets aside the fields that it does not expect, so one message parses as another.
template <typename Message>
Message parse(std::string_view bytes) {
  Message message;
  if (bytes.size() > INT_MAX || !message.ParseFromArray(bytes.data(), bytes.size()) ||
      !message.unknown_fields().empty())
    throw Error("it does not hold an {}", message.GetTypeName());
  return message;
}

void encode(const eddy_value &value, onnx::TensorProto &tensor) {
  tensor.set_data_type(value.type);
  tensor.mutable_dims()->Add(value.dims, value.dims + value.rank);
  if (value.type != EDDY_STRING)
    return tensor.set_raw_data(std::string(bytesOf(value)));
  for (int64_t index : llvm::seq(elementCount(value)))
    tensor.add_string_data(std::string(elementString(value, index)));
}

void encode(const eddy_value &value, onnx::MapProto &map) {
  const eddy_value &keys = value.items[0];
  const eddy_value &values = value.items[1];
  map.set_key_type(keys.type);
  map.mutable_values()->set_elem_type(onnx::SequenceProto::TENSOR);
  for (int64_t index : llvm::seq(elementCount(keys))) {
    if (keys.type == EDDY_STRING)
      map.add_string_keys(std::string(elementString(keys, index)));
    else
      map.add_keys(static_cast<int64_t>(elementBits(keys, index)));
    const char *element =
        static_cast<const char *>(values.data) + index * byteSize(values.type, {});
    encode(eddy_tensor(values.type, 0, nullptr, element),
           *map.mutable_values()->add_tensor_values());
  }
}

void encode(const eddy_value &value, onnx::SequenceProto &sequence) {
  bool ofMaps = value.count > 0 && value.items->kind == EDDY_MAP;
  sequence.set_elem_type(ofMaps ? onnx::SequenceProto::MAP : onnx::SequenceProto::TENSOR);
  for (const eddy_value &item : std::span(value.items, value.count)) {
    if (ofMaps)
      encode(item, *sequence.add_map_values());
    else
      encode(item, *sequence.add_tensor_values());
  }
}

void encode(const eddy_value &value, onnx::OptionalProto &optional) {
  if (value.count == 0) {
    optional.set_elem_type(onnx::OptionalProto::UNDEFINED);
  } else if (value.items->kind == EDDY_TENSOR) {
    optional.set_elem_type(onnx::OptionalProto::TENSOR);
    encode(*value.items, *optional.mutable_tensor_value());
  } else {
    optional.set_elem_type(onnx::OptionalProto::SEQUENCE);
    encode(*value.items, *optional.mutable_sequence_value());
  }
}

template <typename Message>
std::string serialize(const eddy_value &value, const std::string &name) {
  Message message;
  message.set_name(name);
  encode(value, message);
  if (message.ByteSizeLong() > INT_MAX)
    throw Error("'{}' is too large for a .pb file", name);
  return message.SerializeAsString();
}

} // namespace

eddy_value decodeProtobuf(std::string_view bytes, const eddy_port &port, Values &values) {
  if (eddy_value_kind(&port) == EDDY_MAP)
    return decode(parse<onnx::MapProto>(bytes), port, values);
  if (!port.optional)
    return port.kind == EDDY_TENSOR ? decode(parse<onnx::TensorProto>(bytes), values)
                                    : decode(parse<onnx::SequenceProto>(bytes), port, values);
  auto optional = parse<onnx::OptionalProto>(bytes);
  if (port.kind == EDDY_TENSOR ? optional.has_sequence_value() : optional.has_tensor_value())
    throw Error("its optional holds the wrong kind of value for '{}'", port.name);
  if (optional.has_tensor_value())
    return values.makeOptional(decode(optional.tensor_value(), values));
  if (optional.has_sequence_value())
    return values.makeOptional(decode(optional.sequence_value(), port, values));
  return eddy_optional(nullptr);
}

ProtobufNames namesInProtobuf(std::string_view bytes) {
  ProtobufNames names;
  google::protobuf::UnknownFieldSet fields;
  if (bytes.size() > INT_MAX || !fields.ParseFromArray(bytes.data(), bytes.size()))
    return names;
  for (int index : llvm::seq(fields.field_count())) {
    const google::protobuf::UnknownField &field = fields.field(index);
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      continue;
    if (field.number() == onnx::TensorProto::kNameFieldNumber)
      names.ofTensor = field.length_delimited();
    if (field.number() == onnx::SequenceProto::kNameFieldNumber)
      names.ofContainer = field.length_delimited();
  }
  return names;
}

std::string encodeProtobuf(const eddy_value &value, const std::string &name) {
  if (value.kind == EDDY_TENSOR)
    return serialize<onnx::TensorProto>(value, name);
  if (value.kind == EDDY_MAP)
    return serialize<onnx::MapProto>(value, name);
  return value.kind == EDDY_SEQUENCE ? serialize<onnx::SequenceProto>(value, name)
                                     : serialize<onnx::OptionalProto>(value, name);
}

} // namespace eddy::cli
