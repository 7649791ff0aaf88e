// Attributes ops and errors to the node that they come from.
#pragma once

#include "dialects/support/Error.h"

#include <mlir/IR/Location.h>

namespace eddy::importer {

/// While it lives, the node that new ops and errors are attributed to.
class Origin {
public:
  explicit Origin(mlir::NameLoc location);
  Origin(mlir::MLIRContext *context, const std::string &description);
  Origin(const Origin &) = delete;
  Origin &operator=(const Origin &) = delete;
  ~Origin();

  static mlir::NameLoc current();
  static std::string description() { return current().getName().str(); }

private:
  mlir::LocationAttr previous;
};

/// Thrown where running the code being imported would certainly fail. Under a run-time condition it
/// becomes a run-time error, and otherwise a compile error.
struct Fault : std::runtime_error {
  explicit Fault(const std::string &message) : std::runtime_error(message) {}
  mlir::NameLoc origin = Origin::current();
};

/// The node cannot run on such inputs: a wrong rank, an axis out of range.
template <typename... Args>
[[noreturn]] void fault(fmt::format_string<Args...> format, Args &&...args) {
  throw Fault(fmt::format(format, std::forward<Args>(args)...));
}

/// The node is malformed or unsupported, which is a compile error even if it may never run.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args &&...args) {
  throw Error("{}: {}", Origin::description(), fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `action`, and attributes an `Error` that it throws to the current node.
template <typename Action>
auto attributed(const Action &action) {
  try {
    return action();
  } catch (const Error &error) {
    reject("{}", error.what());
  }
}

} // namespace eddy::importer
