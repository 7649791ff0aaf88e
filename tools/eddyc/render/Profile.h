// Reads what a profiled library has measured, and shows it.
#pragma once

#include "runtime/os/linux/Profile.h"

#include <llvm/Support/JSON.h>

#include <string>
#include <vector>

namespace eddy::cli {

/// What a profiled library has measured in one context.
struct ProfileView {
  struct Site {
    /// run, loop, actor or step.
    std::string kind;
    /// A loop's function, an actor's function and id, or a step's symbol.
    std::string place;
    std::vector<std::string> nodes;
  };

  /// `description` is the `profile` field of the library's. Throws `Error`.
  ProfileView(const llvm::json::Value &description, runtime::Profile &data);

  /// Forgets the runs so far.
  void reset() const;
  /// Averages per run, for loops, actors and nodes.
  std::string tables() const;
  /// In Chrome's trace event format.
  std::string trace() const;

  std::vector<Site> sites;
  runtime::Profile &data;
};

} // namespace eddy::cli
