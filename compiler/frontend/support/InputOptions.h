// What the user has said about a model's inputs.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace eddy {

struct InputOptions {
  /// By input name. A negative size stays dynamic.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// By the name that the model gives a dimension.
  std::map<std::string, int64_t> dims;
  /// By input name: the constant that replaces it, as comma-separated elements.
  std::map<std::string, std::string> bindings;
  /// The inputs that each run is given although they have an initializer.
  std::set<std::string> fed;
  /// By output: the input that it becomes in the next run. A `*` is the same text in both.
  std::map<std::string, std::string> states;
  /// For a generator's folder: what follows the usual names of its files, such as `q4`.
  std::string variant;
  /// Whether running totals are to be spread over thousands of threads.
  bool parallelScans = false;
};

} // namespace eddy
