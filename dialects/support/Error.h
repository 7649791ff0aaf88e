// The one exception that reaches the user.
#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace eddy {

/// A fault in the user's model, files or options, worded for that user.
class Error : public std::runtime_error {
public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args &&...args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

} // namespace eddy
