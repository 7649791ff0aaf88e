// The partial order among the actors of one function or segment, which are named by their position.
#pragma once

#include "dialects/plan/Ops.h"

#include <random>

namespace eddy::plan {

/// The actors of a block, and the arrows between them.
class ActorGraph {
public:
  /// Starts with the data and partial arrows. A merge takes those of the actors inside it.
  explicit ActorGraph(mlir::Block &block);

  size_t size() const { return listed.size(); }
  Actor operator[](size_t position) const { return listed[position]; }
  llvm::ArrayRef<Actor> actors() const { return listed; }
  std::optional<size_t> positionOf(int64_t id) const;
  llvm::ArrayRef<size_t> predecessors(size_t position) const { return arrows[position]; }

  void addArrow(size_t from, size_t to) { arrows[to].push_back(from); }
  /// Adds the control arrows that the actors state, apart from those that lead into the block.
  void addStatedArrows();
  /// Every arrow must lead to an actor that is listed later.
  bool hasPath(size_t from, size_t to);

private:
  llvm::SmallVector<Actor> listed;
  llvm::DenseMap<int64_t, size_t> positions;
  std::vector<llvm::SmallVector<size_t>> arrows;
  /// Many actors ask for a path from the same one, and each then finds it at its predecessor.
  llvm::DenseSet<std::pair<size_t, size_t>> knownPaths;
};

/// Actors that start together: a fork, or one alone.
using Unit = llvm::SmallVector<size_t, 1>;

/// In the order in which they are listed.
llvm::SmallVector<Unit> unitsOf(llvm::ArrayRef<Actor> listed);

/// An order in which the arrows let the actors of `block` run. Where they leave a choice it takes
/// the lowest number, or with `random` any.
llvm::SmallVector<llvm::SmallVector<Actor, 1>> runOrder(mlir::Block &block,
                                                        std::mt19937_64 *random);

/// The bodies of `function` and of its segments, outer ones first.
llvm::SmallVector<mlir::Block *> actorBlocksOf(FuncOp function);

} // namespace eddy::plan
