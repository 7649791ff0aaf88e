// Changes to a model that keep it a well-formed message.
#pragma once

#include "test/fuzzers/Dice.h"

#include <onnx/onnx_pb.h>

namespace eddy::fuzz {

/// Makes one small change to the model's structure.
void mutate(onnx::ModelProto &model, Random &random);

/// One such change, which may throw `NothingToPick`.
void changeAnyField(onnx::ModelProto &model, Random &random);

} // namespace eddy::fuzz
