#pragma once

#include "compiler/link/Artifact.h"

#include <string>

namespace eddy::link {

/// Returns the C99 header of a library.
std::string headerText(const Artifact &artifact);

} // namespace eddy::link
