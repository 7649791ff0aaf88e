// The parts of cull-branches. Those that return a boolean say whether they changed anything.
#pragma once

#include "dialects/ctl/Ops.h"

namespace eddy {

/// Told of each branch or loop that is removed.
using CullLog = llvm::function_ref<void(mlir::Location loc, llvm::StringRef reason)>;

/// Patterns that remove arms and loops.
void addCullPatterns(mlir::RewritePatternSet &patterns, CullLog log);

/// Replaces a condition by its value wherever a branch or a check has decided it.
bool propagateConditions(mlir::func::FuncOp function);

/// Inlines functions that are called once, passes on the constants that all calls of a function
/// agree on, and erases the functions that nothing reaches.
bool simplifyCalls(mlir::ModuleOp module);

/// Removes results and carried values that neither a failure nor the function's results depend on.
/// Dead ops go too, but do not count as a change.
bool removeDeadValues(mlir::func::FuncOp function);

} // namespace eddy
