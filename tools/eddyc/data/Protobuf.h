// Values as ONNX's TensorProto, SequenceProto, MapProto and OptionalProto.
#pragma once

#include "tools/eddyc/data/Values.h"

namespace eddy::cli {

/// A file does not say which of them it holds, so `port` does. Throws `Error`.
eddy_value decodeProtobuf(std::string_view bytes, const eddy_port &port, Values &values);

/// The name that a file has if it is a tensor, and the one that it has if it is any other value.
struct ProtobufNames {
  std::string ofTensor, ofContainer;
};

ProtobufNames namesInProtobuf(std::string_view bytes);

std::string encodeProtobuf(const eddy_value &value, const std::string &name);

} // namespace eddy::cli
