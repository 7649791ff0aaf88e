#pragma once

#include "compiler/link/Artifact.h"
#include "runtime/eddy.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace eddy::link {

using OutputUser = llvm::function_ref<void(llvm::ArrayRef<eddy_value> outputs)>;

/// Links an artifact for this machine in memory, runs it once and lends its outputs to `use`.
/// Throws `Error`.
void runInProcess(const Artifact &artifact, const cpu::Target &host,
                  llvm::ArrayRef<eddy_value> inputs, OutputUser use);

} // namespace eddy::link
