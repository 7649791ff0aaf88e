// A kernel's form, with its sizes and strides as the values that both back ends generate code from.
#pragma once

#include "compiler/codegen/loops/Emitter.h"
#include "dialects/kernel/Ops.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace eddy::codegen {

/// A position that is linear in the indices of the nest, and the body's value that it belongs to.
struct Access {
  /// What the body calls the element.
  mlir::Value value;
  /// Without an address, the position itself is the value: the index of a loop.
  Pointer buffer;
  Index offset;
  Indices strides;
  /// Of a packed weight. Its stride along the columns is then 0, and its panels lie `panelStride`
  /// elements apart.
  kernel::EncodingAttr encoding;
  int64_t panelStride = 0;

  /// Indices that `point` leaves out count as zero.
  Index distanceTo(llvm::ArrayRef<Index> point) const;
  Index positionAt(llvm::ArrayRef<Index> point) const { return offset + distanceTo(point); }
};

/// The scalar computation at one point.
struct Body {
  llvm::SmallVector<Access> inputs;
  /// What it takes besides: the results of a reduction.
  Values given;
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::SmallVector<Access> outputs;
  Values yielded;
};

struct Reduction {
  /// Yields a term for each combiner.
  Body terms;
  llvm::SmallVector<nn::Combiner> combiners;
};

/// Both bodies are empty if the terms have no bounds checks.
struct Window {
  Body guard, interior;
};

/// The factors of a contraction, and its parallel loops outside the columns.
struct Product {
  Access left, right;
  mlir::Type sumType;
  /// The loops along which the right factor stays the same, and the others.
  llvm::SmallVector<size_t> rowDims, batchDims;

  /// An element of the left factor, in the type of the sums.
  mlir::Value widenLeft(Emitter &emitter, mlir::Value element) const;
};

/// Each body takes the indices that `nn.attention` lists for it.
struct Attention {
  /// No dot product brings a score from below the first within reach of one above the second.
  static constexpr float kHiddenScore = -1e30F, kOrdinaryScore = -1e20F;

  Body query, key, score, value;
  Index keys;
  int64_t features = 0;
  size_t batchDims = 0;
  bool isMasked = false;
};

/// A kernel as a box of loops: ordered ones outside, then parallel ones, then reduced ones.
/// `body` runs once for each point of the ordered and parallel loops, after the reduction if there
/// is one. A window and a contraction are also reductions.
struct LoopNest {
  LoopNest(kernel::Form form, Emitter &emitter);

  /// The innermost parallel loop.
  size_t columnDim() const { return firstReduced - 1; }
  llvm::ArrayRef<Index> reducedSizes() const {
    return llvm::ArrayRef(sizes).drop_front(firstReduced);
  }
  bool hasNoResults() const {
    return product(llvm::ArrayRef(sizes).take_front(firstReduced)).is(0);
  }

  Indices sizes;
  size_t firstParallel = 0;
  size_t firstReduced = 0;
  Body body;
  std::optional<Reduction> reduction;
  std::optional<Window> window;
  std::optional<Product> contraction;
  std::optional<Attention> attention;

private:
  template <typename Op>
  void readReduction(Op op, Emitter &emitter);
  void readContraction(kernel::ContractionOp op, Emitter &emitter);

  /// Holds the ops that multiply the factors of a contraction.
  mlir::Block multiplication;
};

/// The address of a kernel's buffer.
Pointer pointerTo(mlir::Value buffer, Emitter &emitter);

/// Erases the form of a kernel whose loops have been emitted, and rewrites its arguments and the
/// loads and stores that remain from buffers to pointers.
void usePointers(mlir::func::FuncOp kernel, Emitter &emitter);

} // namespace eddy::codegen
