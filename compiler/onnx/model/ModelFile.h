#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace eddy::importer {

/// Parses a binary model or, if the extension is .onnxtxt, a textual one. If the file is something
/// else, the `Error` says what it seems to be.
onnx::ModelProto readModelFile(const std::filesystem::path &file);

} // namespace eddy::importer
