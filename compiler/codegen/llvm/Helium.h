// Keeps code for Helium away from instructions that come out wrong.
#pragma once

#include <llvm/IR/Function.h>

namespace eddy::codegen {

/// For a function that is optimised already, since that would undo it.
void guardHeliumFloats(llvm::Function &function);

} // namespace eddy::codegen
