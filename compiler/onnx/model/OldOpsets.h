#pragma once

#include <onnx/onnx_pb.h>

namespace eddy::importer {

/// Converts a model that is older than `kOldestOpset` to that opset. Throws `Error`.
void upgradeOpset(onnx::ModelProto &model);

} // namespace eddy::importer
