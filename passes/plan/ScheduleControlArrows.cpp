#include "dialects/plan/Arrows.h"
#include "passes/support/Passes.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_SCHEDULECONTROLARROWSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Returns the number of arrows added.
size_t schedule(Block &block) {
  plan::ActorGraph graph(block);
  plan::Conflicts conflicts(graph.actors());
  auto guard = dyn_cast<plan::MergeOp>(block.getParentOp());
  size_t added = 0;
  for (size_t position : llvm::seq(graph.actors().size())) {
    plan::Actor actor = graph.actors()[position];
    SmallVector<int64_t> after;
    graph.close(position);
    // The nearest actors come first, since an arrow from one implies those from its ancestors.
    for (size_t earlier : llvm::reverse(llvm::seq(position))) {
      plan::Actor other = graph.actors()[earlier];
      bool feeds = isa<plan::EntranceOp>(other) && graph.predecessors(position).empty();
      if (graph.hasPath(earlier, position) ||
          !(feeds || isa<plan::ExitOp>(actor) || !conflicts.between(earlier, position).empty()))
        continue;
      after.push_back(static_cast<int64_t>(other.getId()));
      graph.addArrow(earlier, position);
      graph.close(position);
    }
    if (guard && graph.predecessors(position).empty())
      after.push_back(static_cast<int64_t>(guard.getSwitchId()));
    llvm::sort(after);
    actor.setAfter(after);
    added += after.size();
  }
  return added;
}

struct ScheduleControlArrows : impl::ScheduleControlArrowsPassBase<ScheduleControlArrows> {
  void runOnOperation() override {
    for (plan::FuncOp function : getOperation().getOps<plan::FuncOp>()) {
      function.walk([&](Block *block) {
        if (isa<plan::FuncOp, plan::MergeOp>(block->getParentOp()))
          added += schedule(*block);
      });
      function.setScheduled(true);
    }
  }
};

} // namespace
} // namespace eddy
