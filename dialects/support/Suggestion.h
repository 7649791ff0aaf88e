// Suggests a known name in place of a mistyped one.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace eddy {

/// " (did you mean 'x'?)", or nothing if no known name is near the mistyped one.
template <typename Names>
std::string suggestion(llvm::StringRef mistyped, const Names &known) {
  // A swap of two letters counts as two edits. No name is near one that it shares nothing with.
  size_t limit = std::min(std::max<size_t>(mistyped.size() / 3, 2) + 1, mistyped.size());
  std::string text;
  for (llvm::StringRef name : known) {
    size_t edits = mistyped.edit_distance_insensitive(name, /*AllowReplacements=*/true, limit);
    if (edits < limit) {
      limit = edits;
      text = " (did you mean '" + name.str() + "'?)";
    }
  }
  return text;
}

} // namespace eddy
