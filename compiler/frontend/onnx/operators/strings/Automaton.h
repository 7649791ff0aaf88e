// Compiles a regular expression to a table.
#pragma once

#include "compiler/frontend/onnx/operators/strings/Regex.h"

namespace eddy::importer {

inline constexpr size_t kMaxAutomatonStates = 10'000;

/// A `runtime::Automaton` with its table, which accepts the UTF-8 of the strings that match. Throws
/// `Error` if it would be too large.
std::vector<int32_t> buildAutomaton(const Regex &regex);

} // namespace eddy::importer
