#include "dialects/plan/Arrows.h"
#include "dialects/plan/Conflicts.h"
#include "passes/support/Passes.h"

#include <set>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_SCHEDULECONTROLARROWSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// It makes no difference when a tensor of at most this size is allocated.
constexpr int64_t kSmallBytes = 4096;

bool isLargeBlock(Value tensor) {
  return !tensor.getDefiningOp<plan::SlotOp>() &&
         (!cast<RankedTensorType>(tensor.getType()).hasStaticShape() ||
          plan::staticBytes(tensor) > kSmallBytes);
}

/// An actor that takes blocks from the pool waits for those that are listed earlier to give theirs
/// back, so that it can reuse them.
plan::Conflicts findPoolReuses(ArrayRef<plan::Actor> actors, ArrayRef<plan::Footprint> footprints) {
  plan::Users users = plan::findUsers(footprints);
  std::vector<SmallVector<size_t>> releasedBy(actors.size());
  for (const plan::Footprint &does : footprints)
    for (Value block : llvm::make_filter_range(does.allocated, isLargeBlock))
      llvm::append_range(releasedBy[users[block].back()], users[block]);
  plan::Conflicts reuses;
  SmallVector<size_t> awaited;
  for (const plan::Unit &unit : plan::unitsOf(actors)) {
    auto takers = llvm::filter_to_vector(unit, [&](size_t member) {
      return llvm::any_of(footprints[member].allocated, isLargeBlock);
    });
    for (size_t taker : takers)
      for (size_t earlier : awaited)
        reuses.push_back({earlier, taker, {}});
    // One arrow from a taker implies all that it has waited for.
    if (!takers.empty() && awaited.size() > 1)
      awaited = {takers.front()};
    for (size_t member : unit)
      awaited.append(releasedBy[member]);
  }
  return reuses;
}

/// Returns the number of arrows added.
size_t addArrows(Block &block) {
  plan::ActorGraph graph(block);
  std::vector<plan::Footprint> footprints = plan::footprintsOf(graph.actors());
  // The nearest actors come first, since an arrow from one implies those from its ancestors.
  std::vector<std::set<size_t, std::greater<>>> wanted(graph.size());
  for (const plan::Conflicts &conflicts :
       {plan::findRequiredOrder(footprints, graph.actors()), plan::findArenaReuses(footprints),
        findPoolReuses(graph.actors(), footprints)})
    for (const plan::Conflict &conflict : conflicts)
      wanted[conflict.second].insert(conflict.first);

  auto guard = dyn_cast<plan::MergeOp>(block.getParentOp());
  DenseSet<size_t> awaited;
  size_t added = 0;
  for (size_t position : llvm::seq(graph.size())) {
    SmallVector<int64_t> after;
    auto waitFor = [&](size_t earlier) {
      after.push_back(static_cast<int64_t>(graph[earlier].getId()));
      graph.addArrow(earlier, position);
    };
    for (size_t earlier : wanted[position])
      if (!graph.hasPath(earlier, position))
        waitFor(earlier);
    awaited.insert_range(graph.predecessors(position));
    if (isa<plan::ExitOp>(graph[position]))
      for (size_t earlier : llvm::seq(position))
        if (!awaited.contains(earlier))
          waitFor(earlier);
    if (graph.predecessors(position).empty() && guard)
      after.push_back(static_cast<int64_t>(guard.getSwitchId()));
    else if (graph.predecessors(position).empty() && position > 0)
      waitFor(0);
    awaited.insert_range(graph.predecessors(position));
    llvm::sort(after);
    graph[position].setAfter(after);
    added += after.size();
  }
  return added;
}

struct ScheduleControlArrows : impl::ScheduleControlArrowsPassBase<ScheduleControlArrows> {
  void runOnOperation() override {
    for (plan::FuncOp function : getOperation().getOps<plan::FuncOp>()) {
      for (Block *block : plan::actorBlocksOf(function))
        added += addArrows(*block);
      function.setScheduled(true);
    }
  }
};

} // namespace
} // namespace eddy
