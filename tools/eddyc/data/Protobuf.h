// Values as ONNX's TensorProto, SequenceProto and OptionalProto.
#pragma once

#include "tools/eddyc/data/Values.h"

namespace eddy::cli {

/// A file does not say which of the three it holds, so `port` does. Throws `Error`.
eddy_value decodeProtobuf(std::string_view bytes, const eddy_port &port, Values &values);

std::string encodeProtobuf(const eddy_value &value, const std::string &name);

} // namespace eddy::cli
