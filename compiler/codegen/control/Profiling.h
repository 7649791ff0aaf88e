// The timers that `--profile` adds to a plan.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace eddy::codegen::control {

/// Brackets each loop, kernel actor, launch and routine of a finished plan with calls of
/// runtime/os/linux/Profile.h, and makes room in the arena for what they record. The plan's
/// decisions stay as they are, and it must be linked next. Returns a JSON object that describes the
/// `sites`.
std::string addProfiling(mlir::ModuleOp plan);

} // namespace eddy::codegen::control
