#pragma once

#include "compiler/Signature.h"
#include "compiler/link/OutputFiles.h"

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace eddy::cpu {
struct Target;
} // namespace eddy::cpu

namespace eddy::link {

using Hash = std::pair<uint64_t, uint64_t>;

/// Constant bytes at an offset from the start of the weights, which is aligned to 64.
struct Weight {
  int64_t offset = 0;
  llvm::ArrayRef<char> bytes;
  /// Of the bytes.
  Hash hash;
};

/// Everything that goes into a library, apart from the runtime.
struct Artifact {
  /// What the exported symbols start with.
  std::string prefix;
  Signature signature;
  /// The contents of object files. They define `eddy_model_main` (see runtime/Linkage.h).
  std::vector<std::string> objects;
  /// In order, and without overlaps. Gaps hold zeros.
  std::vector<Weight> weights;
  /// On the host.
  int64_t arenaBytes = 0;
  bool onGpu = false;
  /// The plan, as JSON.
  std::string description;
  /// What the code times, as JSON. Empty unless it is profiled.
  std::string profile;
  /// The functions of custom operators, and the user's objects and libraries that define them.
  std::vector<std::string> userFunctions;
  std::vector<std::filesystem::path> linkedFiles;
  /// Every file that it is made from, the model first.
  std::vector<std::filesystem::path> sources;
};

/// Writes all of the files or, throwing `Error`, none.
void writeLibrary(const Artifact &artifact, const cpu::Target &target, const OutputFiles &files);

} // namespace eddy::link
