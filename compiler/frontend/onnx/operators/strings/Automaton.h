// Compiles a regular expression to a table.
#pragma once

#include "compiler/frontend/onnx/operators/strings/Regex.h"

#include <array>

namespace eddy::importer {

/// A deterministic automaton over bytes, in the form that `eddy_rt_string_match` runs.
struct Automaton {
  static constexpr size_t kMaxStates = 10'000;

  std::array<int32_t, 256> columns{};
  std::vector<int32_t> table;
};

/// Accepts the UTF-8 of the strings that match as a whole. Throws `Error` if it would be too large.
Automaton buildAutomaton(const Regex &regex);

} // namespace eddy::importer
