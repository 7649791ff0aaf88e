// A compiled model on its way from objects to files.
#pragma once

#include "compiler/artifact/OutputFiles.h"
#include "compiler/artifact/Signature.h"
#include "compiler/codegen/control/Allocations.h"
#include "compiler/codegen/control/Weights.h"
#include "compiler/codegen/llvm/Object.h"

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace eddy::artifact {

using codegen::Weight;

/// Everything that goes into a library, apart from the runtime.
struct Artifact {
  /// What the exported symbols start with.
  std::string prefix;
  Signature signature;
  /// The processors that it has code for, the best first.
  std::vector<Target> variants;
  /// They define an `eddy_model_main` for each (see runtime/core/Linkage.h).
  std::vector<codegen::Object> objects;
  /// In order, and without overlaps. Gaps hold zeros.
  std::vector<Weight> weights;
  /// On the host.
  int64_t arenaBytes = 0;
  codegen::control::Allocations allocations;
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

  const Platform &platform() const { return *variants.front().platform; }
};

/// Writes all of the files or, throwing `Error`, none.
void writeLibrary(const Artifact &artifact, const OutputFiles &files);

} // namespace eddy::artifact
