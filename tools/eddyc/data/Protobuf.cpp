#include "tools/eddyc/data/Protobuf.h"

#include "dialects/Error.h"
#include "runtime/ElementTypes.h"
#include "tools/eddyc/data/Elements.h"

#include <llvm/ADT/Sequence.h>
#include <onnx/onnx-data.pb.h>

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

eddy_value decode(const onnx::SequenceProto &sequence, Values &values) {
  std::vector<eddy_value> items;
  for (const onnx::TensorProto &tensor : sequence.tensor_values())
    items.push_back(decode(tensor, values));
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

void encode(const eddy_value &value, onnx::SequenceProto &sequence) {
  sequence.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const eddy_value &item : std::span(value.items, value.count))
    encode(item, *sequence.add_tensor_values());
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
  if (!port.optional)
    return port.kind == EDDY_TENSOR ? decode(parse<onnx::TensorProto>(bytes), values)
                                    : decode(parse<onnx::SequenceProto>(bytes), values);
  auto optional = parse<onnx::OptionalProto>(bytes);
  if (port.kind == EDDY_TENSOR ? optional.has_sequence_value() : optional.has_tensor_value())
    throw Error("its optional holds the wrong kind of value for '{}'", port.name);
  if (optional.has_tensor_value())
    return values.makeOptional(decode(optional.tensor_value(), values));
  if (optional.has_sequence_value())
    return values.makeOptional(decode(optional.sequence_value(), values));
  return eddy_optional(nullptr);
}

std::string encodeProtobuf(const eddy_value &value, const std::string &name) {
  if (value.kind == EDDY_TENSOR)
    return serialize<onnx::TensorProto>(value, name);
  return value.kind == EDDY_SEQUENCE ? serialize<onnx::SequenceProto>(value, name)
                                     : serialize<onnx::OptionalProto>(value, name);
}

} // namespace eddy::cli
