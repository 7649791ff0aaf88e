// A place for the library of a model that is compiled only to be run.
#pragma once

#include "dialects/support/Error.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <filesystem>

namespace eddy::cli {

/// A private folder that is removed with all that is in it.
class TemporaryFolder {
public:
  TemporaryFolder() {
    if (std::error_code failure = llvm::sys::fs::createUniqueDirectory("eddyc", path))
      throw Error("cannot make a temporary folder: {}", failure.message());
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder() { std::ignore = llvm::sys::fs::remove_directories(path); }

  std::filesystem::path operator/(const char *name) const {
    return std::filesystem::path(path.str().str()) / name;
  }

private:
  llvm::SmallString<64> path;
};

} // namespace eddy::cli
