#pragma once

#include "compiler/Signature.h"

#include <string>

namespace eddy::link {

/// Returns the C99 header of a library.
std::string headerText(const std::string &prefix, const Signature &signature);

} // namespace eddy::link
