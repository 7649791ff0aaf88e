#include "dialects/plan/Arrows.h"
#include "passes/support/Passes.h"

#include <random>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_SHUFFLEACTORSPASS
#include "passes/support/Passes.h.inc"

namespace {

void shuffle(Block &block, std::mt19937_64 &random) {
  plan::ActorGraph graph(block);
  size_t count = graph.actors().size();
  std::vector<SmallVector<size_t>> successors(count);
  std::vector<size_t> awaited(count);
  SmallVector<size_t> ready;
  for (size_t position : llvm::seq(count)) {
    plan::Actor actor = graph.actors()[position];
    for (int64_t id : actor.getAfter())
      if (std::optional<size_t> from = graph.positionOf(id))
        graph.addArrow(*from, position);
    for (size_t from : graph.predecessors(position))
      successors[from].push_back(position);
    awaited[position] = graph.predecessors(position).size();
    if (awaited[position] == 0)
      ready.push_back(position);
  }
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    size_t position = ready.pop_back_val();
    Operation *actor = graph.actors()[position];
    actor->moveBefore(&block, block.end());
    // Its neighbour is now another actor.
    if (auto kernel = dyn_cast<plan::KernelOp>(actor))
      kernel.setBeside(false);
    for (size_t next : successors[position])
      if (--awaited[next] == 0)
        ready.push_back(next);
  }
}

struct ShuffleActors : impl::ShuffleActorsPassBase<ShuffleActors> {
  using ShuffleActorsPassBase::ShuffleActorsPassBase;

  void runOnOperation() override {
    std::mt19937_64 random(seed);
    getOperation().walk([&](Block *block) {
      if (isa<plan::FuncOp, plan::MergeOp>(block->getParentOp()))
        shuffle(*block, random);
    });
  }
};

} // namespace
} // namespace eddy
