// Rewrites what onnxruntime accepts beyond ONNX's rules, and what has several spellings, into the
// one form that the resolver knows.
#pragma once

#include <onnx/onnx_pb.h>

namespace eddy::importer {

/// The schemas of all domains must be registered. Whatever is malformed is left for the resolver.
void normalise(onnx::ModelProto &model);

} // namespace eddy::importer
