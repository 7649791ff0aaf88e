// Decides which steps share an actor.
#pragma once

#include <mlir/IR/Operation.h>

namespace eddy {

/// The steps of each kernel actor. The actors may run in this order.
using StepGroups = llvm::SmallVector<llvm::SmallVector<mlir::Operation *>>;

/// Cuts consecutive steps into chains, so that heavy work that could go in any order has actors of
/// its own.
StepGroups groupIntoChains(llvm::ArrayRef<mlir::Operation *> steps);

/// For a program on a GPU: a group holds device work, host work, or copies in one direction.
StepGroups groupByDevice(llvm::ArrayRef<mlir::Operation *> steps);

} // namespace eddy
