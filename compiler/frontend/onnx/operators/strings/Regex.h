// Parses regular expressions.
#pragma once

#include "compiler/frontend/onnx/operators/strings/Characters.h"

#include <vector>

namespace eddy::importer {

/// A regular expression, as far as it decides whether a whole string matches.
struct Regex {
  enum class Kind : uint8_t {
    Character, ///< one of `characters`
    Sequence,  ///< each of `parts` in turn
    Choice,    ///< one of `parts`
    Repeat,    ///< the only part, from `least` to `most` times
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    WordBoundary,
    NoWordBoundary,
  };
  static constexpr int kUnbounded = -1;

  Kind kind = Kind::Sequence;
  std::vector<Regex> parts;
  Characters characters;
  int least = 0, most = 0;
};

/// Reads RE2's syntax. Throws `Error`.
Regex parseRegex(llvm::StringRef pattern);

} // namespace eddy::importer
