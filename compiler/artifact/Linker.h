// Links objects into a shared library, an archive or one object, with LLD.
#pragma once

#include "compiler/artifact/Artifact.h"
#include "compiler/artifact/PendingFile.h"

#include <deque>

namespace eddy::artifact {

/// Joins `objects`, the runtime and the artifact's linked files into `library`, in the format that
/// its name asks for. `weights` fill the room that a data object among them has. Only the entry
/// points stay visible. Throws `Error`.
void linkLibrary(const Artifact &artifact, const Target &target, std::deque<PendingFile> objects,
                 llvm::ArrayRef<Weight> weights, PendingFile &library, const std::string &soname);

} // namespace eddy::artifact
