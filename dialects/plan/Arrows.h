// The order among the actors of one function or segment. Actors are named by their position.
#pragma once

#include "dialects/plan/Ops.h"

#include <llvm/ADT/BitVector.h>

namespace eddy::plan {

/// The actors of a block, and which of them precede which.
class ActorGraph {
public:
  /// Starts with the data and partial arrows. A merge takes those of the actors inside it.
  explicit ActorGraph(mlir::Block &block);

  llvm::ArrayRef<Actor> actors() const { return listed; }
  std::optional<size_t> positionOf(int64_t id) const;
  llvm::ArrayRef<size_t> predecessors(size_t position) const { return arrows[position]; }

  /// Adds an arrow to an actor listed later. Paths are known after `close` of each actor in turn.
  void addArrow(size_t from, size_t to);
  void close(size_t position);
  bool hasPath(size_t from, size_t to) const { return ancestors[to].test(from); }

private:
  llvm::SmallVector<Actor> listed;
  llvm::DenseMap<int64_t, size_t> positions;
  std::vector<llvm::SmallVector<size_t>> arrows;
  std::vector<llvm::BitVector> ancestors;
};

/// What the actors of a block do that rules out running some of them in either order.
class Conflicts {
public:
  explicit Conflicts(llvm::ArrayRef<Actor> actors);

  /// Why the actor at `first` must finish before the later one at `second` starts, or empty.
  /// Actors that conflict in one order also do in the other.
  llvm::StringRef between(size_t first, size_t second) const;

private:
  using ByteRanges = llvm::SmallVector<std::pair<int64_t, int64_t>>;
  struct Behaviour {
    bool calls = false;
    bool mayFail = false;
    bool draws = false;
    bool reliesOnChecks = false;
    ByteRanges slotsTaken;
    ByteRanges slotsUsed;
    llvm::DenseSet<mlir::Value> used;
    llvm::SmallVector<mlir::Value> updated;
  };
  std::vector<Behaviour> behaviours;
};

} // namespace eddy::plan
