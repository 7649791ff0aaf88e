// The files beside a model that hold the elements of its tensors.
#pragma once

#include "dialects/support/MappedFiles.h"

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <map>
#include <set>

namespace eddy::importer {

class ExternalData {
public:
  explicit ExternalData(std::filesystem::path modelFile) : modelFile(std::move(modelFile)) {}

  struct Range {
    llvm::StringRef bytes;
    MappedFile file;
  };

  /// The bytes that the tensor's entries select, by default `size` of them. They must lie in the
  /// model's folder. Throws `Error`.
  Range find(const onnx::TensorProto &tensor, uint64_t size);

  /// Those that have been read, with links unresolved.
  std::set<std::filesystem::path> files() const;

private:
  MappedFile open(const std::string &location) const;

  std::filesystem::path modelFile;
  std::map<std::string, MappedFile> byLocation;
};

} // namespace eddy::importer
