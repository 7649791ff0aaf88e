// The weights as one run of bytes, in a library or in a file of their own.
#pragma once

#include "compiler/artifact/Artifact.h"
#include "runtime/os/hosted/WeightFile.h"

#include <llvm/Support/raw_ostream.h>

namespace eddy::artifact {

/// What a library knows of its weight file.
struct WeightFile {
  /// Without its folder.
  std::string name;
  runtime::ExpectedWeights expected;
};

void writeWeights(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights);

/// Throws `Error` if writing weights to `path` would destroy another kind of file.
void checkWeightPath(const std::filesystem::path &path);
runtime::ExpectedWeights writeWeightFile(llvm::raw_ostream &out, llvm::ArrayRef<Weight> weights);

} // namespace eddy::artifact
