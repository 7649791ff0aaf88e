// The stack and the memory that a model needs.
#pragma once

#include "compiler/artifact/Artifact.h"

namespace eddy::artifact {

/// The most stack that any of the library's functions needs, the runtime's frames included.
int64_t stackBytes(const Artifact &artifact);

/// An `eddy_options.arena` that is never too small, for one thread and aligned inputs. Absent if
/// that depends on the inputs.
std::optional<int64_t> sufficientArenaBytes(const Artifact &artifact);

/// Throws `Error` if the weights or the tensors of fixed shape are too large for `platform`.
void checkFits(const Artifact &artifact, const Platform &platform, bool embedsWeights);

} // namespace eddy::artifact
