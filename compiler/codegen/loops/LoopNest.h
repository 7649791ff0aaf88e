// A kernel's loops and accesses, in the terms in which both back ends generate code.
#pragma once

#include "compiler/codegen/loops/Emitter.h"
#include "compiler/codegen/loops/Panels.h"
#include "compiler/target/Target.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace eddy::codegen {

/// A position that is linear in the indices of the nest, and the body's value that it belongs to.
struct Access {
  /// What the body calls the element: a block argument, or for an output the yielded value.
  mlir::Value value;
  /// Without an address, the position itself is the value: a `linalg.index`.
  Pointer buffer;
  Index offset;
  Indices strides;
  /// Not zero for a packed weight: its columns lie in panels, this many elements apart.
  int64_t panelStride = 0;
  /// Whether each column of a panel has the terms of two neighbouring indices side by side.
  bool paired = false;

  bool isPacked() const { return panelStride != 0; }

  /// Indices that `point` leaves out count as zero.
  Index distanceTo(llvm::ArrayRef<Index> point) const;
  Index positionAt(llvm::ArrayRef<Index> point) const { return offset + distanceTo(point); }
};

/// The scalar computation at one point.
struct Body {
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::SmallVector<Access> inputs;
  llvm::SmallVector<Access> outputs;
  /// The `scf.if` ops whose condition is known to hold.
  llvm::SmallPtrSet<mlir::Operation *, 2> taken;
};

struct Reduction {
  /// Computes `term`.
  Body body;
  mlir::Value term;
  mlir::Value identity;
  /// A binary op, to be copied with other operands.
  mlir::Operation *combiner;
  /// What the nest's own body calls the combined terms.
  mlir::Value result;
  /// Whether it adds up products of the body's two inputs, as register tiles can.
  bool sumsProducts = false;
};

/// A kernel as a box of loops: ordered ones outside, then parallel ones, then reduced ones.
/// `body` runs once for each point of the ordered and parallel loops, after the reduction if there
/// is one. There is always a parallel loop and, with a reduction, a reduced one.
struct LoopNest {
  Indices sizes;
  size_t firstParallel = 0;
  size_t firstReduced = 0;
  std::optional<Reduction> reduction;
  Body body;
  /// Whether a packed weight should be read past the shared cache.
  bool streamsWeights = false;

  /// The innermost parallel loop.
  size_t columnDim() const { return firstReduced - 1; }
  llvm::ArrayRef<Index> reducedSizes() const {
    return llvm::ArrayRef(sizes).drop_front(firstReduced);
  }
  bool hasPackedInput() const;
  /// Of a sum of products in which only the second changes from column to column.
  std::optional<std::pair<const Access *, const Access *>> factors() const;
};

/// Reads the linalg ops of `kernel`, drops loops of one trip and merges loops that walk memory as
/// one. Reports an error if the ops are not one of the forms in docs/cpu.md.
mlir::FailureOr<LoopNest> readNest(mlir::func::FuncOp kernel, Emitter &emitter, PanelFormat panels);

/// The address of a kernel's flat buffer.
Pointer pointerTo(mlir::Value buffer, Emitter &emitter);

/// Erases the linalg ops of a kernel whose loops have been emitted, and rewrites its arguments and
/// the scalar accesses that remain from memrefs to pointers.
void usePointers(mlir::func::FuncOp kernel, Emitter &emitter);

} // namespace eddy::codegen
