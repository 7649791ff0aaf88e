// Upgrades models that are older than the importer's operators.
#pragma once

#include "compiler/frontend/support/CustomOperator.h"

#include <onnx/onnx_pb.h>

namespace eddy::importer {

/// Converts a normalised model that is older than `kOldestOpset` to that opset. Throws `Error`.
void upgradeOpset(onnx::ModelProto &model, const CustomOperators &customOperators);

} // namespace eddy::importer
