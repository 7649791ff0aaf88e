// Finds the branches of a body that test only where it is, as those of padding do.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/Block.h>

namespace eddy {

/// The `scf.if` ops whose conditions follow from indices alone, and nested ones in their first
/// arms.
struct BoundsChecks {
  /// The conditions may not depend on `column`.
  BoundsChecks(mlir::Block &body, mlir::Value column);

  llvm::SetVector<mlir::Operation *> branches;
  /// Ops that can run anywhere, in order, among which are all that the conditions need.
  llvm::SmallVector<mlir::Operation *> arithmetic;

private:
  void visit(mlir::Block &block);

  llvm::DenseSet<mlir::Value> unavailable;
};

} // namespace eddy
