// The values that a reduction carries from term to term, and how they are combined.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"

namespace eddy::codegen {

/// A *state* has one value for each result, scalars or vectors alike. A result that is an index
/// has two: the extreme, and after it where that was found.
class Accumulators {
public:
  Accumulators(const LoopNest &nest, Emitter &emitter);

  /// The number of values in a state.
  size_t size() const { return slots.size(); }
  /// Whether the value at this position, in states that follow each other, is a sum of floats.
  bool sumsFloats(size_t position) const;
  bool sumsFloats() const;

  Values identity(int64_t lanes = 1) const;
  /// The state of one term in each lane. The first lane's has the index `first`, and the others are
  /// `step` further on each.
  Values ofTerms(const Values &terms, Index first, int64_t step = 0) const;
  /// All the terms of `later` come after those of `earlier`.
  Values append(llvm::ArrayRef<mlir::Value> earlier, llvm::ArrayRef<mlir::Value> later) const {
    return combine(earlier, later, /*areInOrder=*/true);
  }
  Values join(llvm::ArrayRef<mlir::Value> one, llvm::ArrayRef<mlir::Value> other) const {
    return combine(one, other, /*areInOrder=*/false);
  }
  /// The scalar state of all the lanes of `states`, which follow each other. Lanes are a power of
  /// two.
  Values collapse(llvm::ArrayRef<mlir::Value> states) const;
  /// What the epilogue is given.
  Values results(llvm::ArrayRef<mlir::Value> state) const;

private:
  struct Slot {
    nn::Combiner combiner;
    mlir::Type type;
    /// The number of its term. The slot of an index has none.
    std::optional<size_t> term;
    bool addsProducts = false;
  };

  Values combine(llvm::ArrayRef<mlir::Value> one, llvm::ArrayRef<mlir::Value> other,
                 bool areInOrder) const;
  mlir::Value collapse(nn::Combiner combiner, llvm::ArrayRef<mlir::Value> vectors) const;
  mlir::Value beats(nn::Combiner combiner, mlir::Value challenger, mlir::Value holder) const;

  Emitter &emitter;
  llvm::SmallVector<Slot> slots;
  llvm::SmallVector<size_t> slotOfResult;
};

} // namespace eddy::codegen
