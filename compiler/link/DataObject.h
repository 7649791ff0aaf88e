#pragma once

#include "compiler/link/Artifact.h"

#include <llvm/Support/raw_ostream.h>

namespace eddy::link {

/// Writes an ELF object with the weights, under the symbol `eddy_model_weights`, and the
/// description. The weights are streamed, where LLVM's object writers would hold copies of them.
void writeDataObject(llvm::raw_ostream &out, const cpu::Target &target,
                     llvm::ArrayRef<Weight> weights, llvm::StringRef description);

} // namespace eddy::link
