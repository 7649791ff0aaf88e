// Reductions that can share one pass over their input.
#pragma once

#include "dialects/nn/Ops.h"

namespace eddy {

/// Whether the two have the same loops and a read in common, and the earlier can move to the later.
bool areSiblings(nn::ReduceOp one, nn::ReduceOp other);

/// Moves the siblings in `block` next to each other, and returns each set of them in order.
llvm::SmallVector<llvm::SmallVector<mlir::Operation *>> gatherSiblings(mlir::Block &block);

} // namespace eddy
