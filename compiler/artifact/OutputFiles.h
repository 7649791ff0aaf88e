// The names of the files that a compile writes, and the checks on them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace eddy::artifact {

enum class Format : uint8_t { Shared, Archive, Object };

/// By the extension: .so, .a or .o.
std::optional<Format> formatOf(const std::filesystem::path &library);

/// What one compile writes.
struct OutputFiles {
  std::filesystem::path library;
  /// Empty if the weights go into the library.
  std::filesystem::path weights;
  /// Empty for none.
  std::filesystem::path depfile;
  /// The name by which programs ask for a shared library, if not the default. Empty for none.
  std::optional<std::string> soname;

  std::filesystem::path header() const;
  /// Throws `Error` if an output would replace another, or one of `sources`.
  void checkAgainst(const std::vector<std::filesystem::path> &sources) const;
};

} // namespace eddy::artifact
