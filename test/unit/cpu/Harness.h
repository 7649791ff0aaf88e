// Compiles kernels from text, and runs them on buffers that catch stray accesses.
#pragma once

#include "compiler/target/Target.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/Memory.h>

#include <span>

namespace eddy::codegen::cpu::test {

/// The host's own processor, the baseline, and the host with the tiles of other processors.
std::vector<Target> runnableTargets();

/// The objects for a module of kernels, given as text.
std::vector<std::string> compileText(const std::string &kernels, const Target &target);

/// Kernels that are loaded into this process.
class LoadedKernels {
public:
  LoadedKernels(const std::string &kernels, const Target &target);

  template <typename... Arguments>
  void call(const std::string &name, Arguments... arguments) {
    llvm::cantFail(jit->lookup(name)).toPtr<void(Arguments...)>()(arguments...);
  }

private:
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

/// Floats that lie against a page which may not be touched.
class GuardedFloats {
public:
  enum class Side { Before, After };

  GuardedFloats(size_t count, Side guarded);

  std::span<float> values;

private:
  llvm::sys::OwningMemoryBlock pages;
};

} // namespace eddy::codegen::cpu::test
