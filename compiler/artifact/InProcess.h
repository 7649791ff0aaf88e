// Runs an artifact inside the compiler, with no file in between.
#pragma once

#include "compiler/artifact/Artifact.h"
#include "runtime/eddy.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace eddy::artifact {

using OutputUser = llvm::function_ref<void(llvm::ArrayRef<eddy_value> outputs)>;

/// An artifact for this machine, linked in memory. Failures throw `Error`.
class InProcess {
public:
  explicit InProcess(const Artifact &artifact);
  InProcess(const InProcess &) = delete;
  InProcess &operator=(const InProcess &) = delete;
  ~InProcess();

  /// Runs it in a new context, and lends its outputs to `use`.
  void run(const eddy_allocator &allocator, llvm::ArrayRef<eddy_value> inputs,
           OutputUser use) const;

private:
  std::string prefix;
  size_t outputCount;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace eddy::artifact
