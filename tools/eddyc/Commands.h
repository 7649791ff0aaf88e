// The subcommands. Each throws `Error` for exit status 1, or `UsageError` for 2.
#pragma once

#include "compiler/driver/Pipeline.h"
#include "dialects/support/Error.h"

namespace eddy::cli {

/// A fault in the command line itself.
class UsageError : public Error {
  using Error::Error;
};

/// A model to compile, or a compiled library.
struct Source {
  CompileOptions options;
  /// A flag that was given and that only means something for a model; empty if there is none.
  std::string compileFlag;
  /// Where `compile` writes the weights, or a library finds them. Empty for the default.
  std::filesystem::path weightFile;
  bool quiet = false;

  /// The options, with a line of progress that stays on a terminal for as long as they last.
  CompileOptions withProgress() const;
  /// Looks at the file's contents.
  bool isLibrary() const;
};

struct InputFiles {
  /// Each is NAME=FILE, or an .npz archive.
  std::vector<std::string> named;
  /// An ONNX test data set, or an .npz archive.
  std::filesystem::path dataSet;

  bool empty() const { return named.empty() && dataSet.empty(); }
};

/// The inputs of one run, or of several that follow one another.
struct Steps {
  std::vector<std::string> named;
  std::vector<std::filesystem::path> dataSets;

  /// At least one.
  std::vector<InputFiles> files() const {
    std::vector<InputFiles> each;
    each.reserve(dataSets.size());
    for (const std::filesystem::path &dataSet : dataSets)
      each.push_back({.dataSet = dataSet});
    return each.empty() ? std::vector<InputFiles>{{named}} : each;
  }
};

struct CompileCommand {
  std::filesystem::path output;
  std::filesystem::path depfile;
  std::optional<std::string> soname;
  std::string stage;
  /// Prints the summary also where no terminal shows it.
  bool summary = false;

  void execute(const Source &source) const;
};

struct RunCommand {
  Steps steps;
  std::filesystem::path outputFolder;
  std::filesystem::path trace;
  int threads = 1;
  uint64_t seed = 0;

  void execute(const Source &source) const;
};

struct VerifyCommand {
  std::vector<std::filesystem::path> dataSets;
  double relativeTolerance = 1e-3;
  double absoluteTolerance = 1e-4;
  int threads = 1;
  uint64_t seed = 0;

  void execute(const Source &source) const;
};

struct BenchCommand {
  Steps steps;
  int threads = 1;
  /// Zero for as many as take a second.
  int64_t iterations = 0;
  bool json = false;
  std::filesystem::path trace;

  void execute(const Source &source) const;
};

struct InspectCommand {
  std::string format = "text";

  void execute(const Source &source) const;
};

} // namespace eddy::cli
