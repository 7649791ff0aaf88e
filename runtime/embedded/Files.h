// The built runtime as bytes, for the compiler to link into artifacts.
#pragma once

#include <string_view>

namespace eddy::runtime {

/// The contents of a file that runtime/CMakeLists.txt lists, by its name.
std::string_view embeddedFile(std::string_view name);

} // namespace eddy::runtime
