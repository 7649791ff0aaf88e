// The compiler's entry points, and the options that they take.
#pragma once

#include "compiler/artifact/OutputFiles.h"
#include "compiler/codegen/gpu/Options.h"
#include "compiler/frontend/support/CustomOperator.h"
#include "compiler/frontend/support/InputOptions.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace eddy {

struct CompileOptions {
  std::filesystem::path model;
  InputOptions inputs;
  /// What the artifact's symbols start with.
  std::string prefix = "model";
  /// Empty for the portable ones.
  std::vector<std::string> cpus;
  /// Empty for the host.
  std::string triple;
  /// Empty for a model that runs on the CPU.
  std::optional<codegen::gpu::Options> gpu;
  /// Makes the library time its loops, actors and kernels.
  bool profile = false;
  /// Stores the weights of products as fp16. Sums stay fp32.
  bool halfWeights = false;
  CustomOperators customOperators;
  /// The user's objects and libraries that go into the library.
  std::vector<std::filesystem::path> linkedFiles;
  /// Plans memory for a random order of the actors, and links another that its arrows allow.
  std::optional<uint64_t> shuffleSeed;
  /// Is told the name of each step as it starts.
  std::function<void(std::string_view)> onStep = [](std::string_view) {};
};

/// The stages after which the program can be printed, in order.
std::vector<std::string> stageNames();

/// Writes a library, its header and any other of the files, and returns the plan's description.
/// Like the functions below, throws `Error`.
std::string compileToLibrary(const CompileOptions &options, const artifact::OutputFiles &files);

/// Returns the program as it stands after `stage`.
std::string compileToText(const CompileOptions &options, const std::string &stage);

/// Returns the JSON description of the plan, the same that a library embeds.
std::string compileToDescription(const CompileOptions &options);

} // namespace eddy
