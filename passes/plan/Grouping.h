// Decides which steps share an actor.
#pragma once

#include <mlir/IR/Operation.h>

namespace eddy {

/// The steps of one kernel actor.
struct StepGroup {
  llvm::SmallVector<mlir::Operation *> steps;
  /// Whether it runs beside the group before it.
  bool isBeside = false;
};

/// Partitions consecutive steps into groups that may run in the order returned.
llvm::SmallVector<StepGroup> groupSteps(llvm::ArrayRef<mlir::Operation *> steps);

/// For a program on a GPU: a group holds device work, host work, or copies in one direction.
llvm::SmallVector<StepGroup> groupByDevice(llvm::ArrayRef<mlir::Operation *> steps);

} // namespace eddy
