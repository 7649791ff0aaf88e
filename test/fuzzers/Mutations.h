#pragma once

#include <onnx/onnx_pb.h>

#include <random>

namespace eddy::fuzz {

using Random = std::mt19937_64;

/// Makes one small change to the model's structure.
void mutate(onnx::ModelProto &model, Random &random);

} // namespace eddy::fuzz
