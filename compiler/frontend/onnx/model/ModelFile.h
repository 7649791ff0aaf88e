// Reads a model's file, binary or text.
#pragma once

#include "dialects/support/MappedFiles.h"

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace eddy::importer {

struct ModelFile {
  std::filesystem::path path;
  /// Holds the elements of large tensors, which `TensorReader` finds.
  MappedFile contents;
  onnx::ModelProto model;
};

/// Parses a binary model or, if the extension is .onnxtxt, a textual one. If the file is something
/// else, the `Error` says what it seems to be.
ModelFile readModelFile(const std::filesystem::path &path);

} // namespace eddy::importer
