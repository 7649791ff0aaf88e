// The table of what `--target` names.
#pragma once

#include "runtime/core/Layout.h"

#include <cstdint>
#include <string>
#include <vector>

namespace eddy {

enum class System : uint8_t { Linux, Windows, Wasm, BareMetal };

/// An architecture with its system and C library.
struct Platform {
  std::string name;
  /// For LLVM.
  std::string triple;
  System system;
  /// The embedded files: the stem of the runtime's, and the system's libraries.
  std::string runtime;
  std::vector<std::string> libraries;
  /// The least of its processors, and those that `--cpu portable` stands for.
  std::string baseline;
  std::vector<std::string> portable;
  /// The most memory that a model may need, weights included, and that one tensor may.
  int64_t memoryBytes = INT64_MAX, tensorBytes = INT64_MAX;
  /// The most weights that its loader takes inside a library.
  int64_t embeddedBytes = INT64_MAX;

  static const std::vector<Platform> &all();
  /// An empty name is the host's. Throws `Error` for an unknown one.
  static const Platform &lookup(const std::string &name);

  /// Whether it has threads and files, and can tell what processor it runs on.
  bool isHosted() const { return system == System::Linux || system == System::Windows; }
  bool hasGlibc() const { return name.ends_with("linux-gnu"); }

  std::string_view runtimeObject() const;
  runtime::Layout layout() const;
  /// The `e_machine` of its 64-bit ELF files.
  uint16_t elfMachine() const;
};

} // namespace eddy
