// The built runtime as bytes, for the compiler to link into artifacts.
#pragma once

#include <string_view>

namespace eddy::runtime {

struct TargetFiles {
  std::string_view object;
  /// Stand-ins for the system's libraries, with their versioned symbols but no code.
  std::string_view libc;
  std::string_view libm;
};

extern const TargetFiles kX86Files;
extern const TargetFiles kAArch64Files;
/// What runs on a GPU.
extern const std::string_view kDeviceBitcode;
/// The text of runtime/eddy.h.
extern const std::string_view kSharedHeader;

} // namespace eddy::runtime
