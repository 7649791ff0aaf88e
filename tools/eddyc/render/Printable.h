#pragma once

#include <fmt/format.h>

#include <string>

namespace eddy::cli {

/// Spells out control characters, so that a name cannot break a line or steer a terminal.
inline std::string printable(std::string_view text) {
  std::string result;
  for (unsigned char character : text) {
    if (character < ' ' || character == 0x7f)
      result += fmt::format("\\x{:02x}", character);
    else
      result += static_cast<char>(character);
  }
  return result;
}

} // namespace eddy::cli
