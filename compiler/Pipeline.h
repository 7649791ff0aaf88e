#pragma once

#include "compiler/CustomOperator.h"
#include "compiler/gpu/Options.h"
#include "compiler/link/OutputFiles.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace eddy {

/// What the user has said about a model's inputs.
struct InputOptions {
  /// By input name. A negative size stays dynamic.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// By the name that the model gives a dimension.
  std::map<std::string, int64_t> dims;
  /// By input name: the constant that replaces it, as comma-separated elements.
  std::map<std::string, std::string> bindings;
  /// The inputs that each run is given although they have an initializer.
  std::set<std::string> fed;
};

struct CompileOptions {
  std::filesystem::path model;
  InputOptions inputs;
  /// What the artifact's symbols start with.
  std::string prefix = "model";
  std::string cpu = "native";
  /// Empty for the host.
  std::string triple;
  /// Empty for a model that runs on the CPU.
  std::optional<gpu::Options> gpu;
  /// Makes the library time its loops, actors and kernels.
  bool profile = false;
  /// Stores the weights of products as fp16. Sums stay fp32.
  bool halfWeights = false;
  CustomOperators customOperators;
  /// The user's objects and libraries that go into the library.
  std::vector<std::filesystem::path> linkedFiles;
  /// Links a random order of the actors, among those that the arrows allow.
  std::optional<uint64_t> shuffleSeed;
  /// Is told the name of each step as it starts.
  std::function<void(std::string_view)> onStep = [](std::string_view) {};
};

/// The stages after which the program can be printed, in order.
std::vector<std::string> stageNames();

/// Writes a library, its header and any other of the files, and returns the plan's description.
/// Like the functions below, throws `Error`.
std::string compileToLibrary(const CompileOptions &options, const link::OutputFiles &files);

/// Returns the program as it stands after `stage`.
std::string compileToText(const CompileOptions &options, const std::string &stage);

/// Returns the JSON description of the plan, the same that a library embeds.
std::string compileToDescription(const CompileOptions &options);

} // namespace eddy
