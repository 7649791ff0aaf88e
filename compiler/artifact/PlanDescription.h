// The plan's part of a library's description.
#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace eddy {

/// A scheduled plan's actors, arrows, sizes and culled branches, as JSON.
std::string describePlan(mlir::ModuleOp plan);

} // namespace eddy
