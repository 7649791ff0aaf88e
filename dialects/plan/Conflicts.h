// Which steps or actors must keep their order although no value passes between them.
#pragma once

#include "dialects/plan/Buffers.h"

#include <llvm/ADT/SetVector.h>

namespace eddy::plan {

/// What a step or an actor does, as far as its order matters. Memory is named by its root.
struct Footprint {
  Footprint(mlir::Operation *op, Roots &roots);

  /// Whether it may fail the run or draw random numbers.
  bool hasEffects = false;
  bool reliesOnChecks = false;
  bool calls = false;
  /// Whether the function's values are out of reach after it, as after a tail call.
  bool isBarrier = false;
  /// Weights are left out, and the allocated ones are among them.
  llvm::SetVector<mlir::Value> used;
  llvm::SmallVector<mlir::Value> allocated;
  /// What it takes a count of, and so may update in place.
  llvm::SetVector<mlir::Value> consumed;
};

template <typename Ops>
std::vector<Footprint> footprintsOf(const Ops &ops) {
  Roots roots;
  std::vector<Footprint> footprints;
  footprints.reserve(ops.size());
  for (mlir::Operation *op : ops)
    footprints.emplace_back(op, roots);
  return footprints;
}

/// Two positions, of which the first must have finished when the second starts.
struct Conflict {
  size_t first, second;
  llvm::StringRef reason;
};

/// The functions below give enough conflicts to imply all others, in about linear time.
using Conflicts = llvm::SmallVector<Conflict, 0>;

/// The order that the program needs whatever its memory. `sequence` has the positions in the order
/// of the source.
Conflicts findRequiredOrder(llvm::ArrayRef<Footprint> footprints, llvm::ArrayRef<size_t> sequence);
Conflicts findRequiredOrder(llvm::ArrayRef<Footprint> footprints, llvm::ArrayRef<Actor> actors);

/// The order that lets each slot, and each callee, reuse the arena memory of those listed earlier.
Conflicts findArenaReuses(llvm::ArrayRef<Footprint> footprints);

/// The positions that use each root, in order.
using Users = llvm::DenseMap<mlir::Value, llvm::SmallVector<size_t, 2>>;
Users findUsers(llvm::ArrayRef<Footprint> footprints);

} // namespace eddy::plan
