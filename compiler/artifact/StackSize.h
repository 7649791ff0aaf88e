// How much of a thread's stack a compiled model needs.
#pragma once

#include "compiler/artifact/Artifact.h"

namespace eddy::artifact {

/// A bound for the caller's thread and for each worker, from the frame sizes in the objects.
int64_t stackBytes(const Artifact &artifact);

} // namespace eddy::artifact
