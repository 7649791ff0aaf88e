// The names of the files that a compile writes, and the checks on them.
#pragma once

#include "compiler/target/Platform.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace eddy::artifact {

enum class Format : uint8_t { Shared, Archive, Object, Dll, Wasm };

/// By the extension: .so, .a, .o, .dll or .wasm.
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

  Format format() const { return formatOf(library).value(); }
  /// The library's name with another extension.
  std::filesystem::path beside(const char *extension) const;

  /// Throws `Error` unless `platform` can have these files.
  void checkFor(const Platform &platform) const;
  /// Throws `Error` if an output would replace another, or one of `sources`.
  void checkAgainst(const std::vector<std::filesystem::path> &sources) const;
};

} // namespace eddy::artifact
