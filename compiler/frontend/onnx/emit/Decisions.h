// Which branches the import has culled. Notes are placed in the code, so those in code that is
// discarded, such as an early version of a loop's body, go with it.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace eddy::importer {

/// Notes that the current node, an If, takes this arm in the current scope.
void noteArm(bool taken);

/// Notes that one way of the current node's branch is sure to fail.
void noteFailingArm();

/// Removes the notes, and lists in `ctl.culled` each If of which only one arm is left.
void listCulledBranches(mlir::ModuleOp module);

} // namespace eddy::importer
