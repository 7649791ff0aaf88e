// The exported functions of a library, which hand its descriptor to the runtime.
#pragma once

#include "compiler/artifact/WeightFile.h"

namespace eddy::artifact {

/// Returns an object with the model's descriptor and the functions that its header declares. They
/// run on any CPU of the target's architecture.
std::string compileEntryPoints(const Artifact &artifact,
                               const std::optional<WeightFile> &weightFile = {});

} // namespace eddy::artifact
