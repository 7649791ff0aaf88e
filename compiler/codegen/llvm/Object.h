// From LLVM IR to object files.
#pragma once

#include "compiler/codegen/llvm/Lowering.h"
#include "compiler/target/Target.h"

namespace eddy::codegen {

/// Runs passes that are named as for `opt`. Its default pipelines make no loop larger.
void optimise(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline);

/// Optimises `module` for `target` and returns a position-independent ELF object.
std::string compileToObject(llvm::Module &module, const Target &target);

/// Compiles loops that are already vectorised and unrolled, on several threads. All functions get
/// hidden visibility.
std::vector<std::string> compileVectorCode(llvm::Module &module, const Target &target);

} // namespace eddy::codegen
