#pragma once

#include "compiler/cpu/Codegen.h"

namespace eddy::cpu {

/// Compiles loops that are already vectorised and unrolled, on several threads. All functions get
/// hidden visibility.
std::vector<std::string> compileVectorCode(llvm::Module &module, const Target &target);

} // namespace eddy::cpu
