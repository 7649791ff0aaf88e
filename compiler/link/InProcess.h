#pragma once

#include "compiler/link/Artifact.h"
#include "runtime/eddy.h"

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace eddy::link {

/// An artifact for this machine, linked in memory, with a context. Failures throw `Error`.
class InProcess {
public:
  InProcess(const Artifact &artifact, const cpu::Target &host, const eddy_allocator &allocator);
  InProcess(const InProcess &) = delete;
  InProcess &operator=(const InProcess &) = delete;
  ~InProcess();

  /// The outputs last until the next run.
  llvm::ArrayRef<eddy_value> run(llvm::ArrayRef<eddy_value> inputs);

private:
  template <typename Function>
  Function *find(const char *suffix) const;
  void checkStatus(eddy_status status) const;

  std::string prefix;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  std::shared_ptr<void> context;
  std::vector<eddy_value> outputs;
};

} // namespace eddy::link
