// Converts 16-bit floats with integer instructions.
#pragma once

#include <llvm/IR/Function.h>

namespace eddy::codegen {

/// LLVM 22 crashes on conversions of bf16 for WebAssembly and Helium. For the former, it also calls
/// a function for each f16 that it widens, and never ends on a comparison of vectors of them.
void convertHalvesAsIntegers(llvm::Function &function, bool onlyBf16);

} // namespace eddy::codegen
