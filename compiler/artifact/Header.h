// The C header that is written beside a library.
#pragma once

#include "compiler/artifact/Artifact.h"

#include <string>

namespace eddy::artifact {

/// Returns the C99 header of a library.
std::string headerText(const Artifact &artifact);

} // namespace eddy::artifact
