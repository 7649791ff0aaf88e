#include "dialects/plan/Arrows.h"

#include <mlir/Transforms/RegionUtils.h>

#include <set>

using namespace mlir;

namespace eddy::plan {

ActorGraph::ActorGraph(Block &block) : listed(block.getOps<Actor>()), arrows(listed.size()) {
  for (auto [position, actor] : llvm::enumerate(listed)) {
    positions[static_cast<int64_t>(actor.getId())] = position;
    SetVector<Value> inputs(actor->operand_begin(), actor->operand_end());
    if (isa<MergeOp>(actor))
      getUsedValuesDefinedAbove(actor->getRegions(), inputs);
    SetVector<size_t> producers;
    for (Value input : inputs)
      if (auto producer = input.getDefiningOp<Actor>(); producer && producer->getBlock() == &block)
        producers.insert(positions.lookup(static_cast<int64_t>(producer.getId())));
    arrows[position].assign(producers.begin(), producers.end());
  }
}

std::optional<size_t> ActorGraph::positionOf(int64_t id) const {
  auto found = positions.find(id);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

void ActorGraph::addStatedArrows() {
  for (auto [to, actor] : llvm::enumerate(listed))
    for (int64_t id : actor.getAfter())
      if (std::optional<size_t> from = positionOf(id))
        addArrow(*from, to);
}

bool ActorGraph::hasPath(size_t from, size_t to) {
  SmallVector<size_t> pending{to};
  llvm::SmallDenseSet<size_t, 16> seen;
  for (size_t next = 0; next < pending.size(); ++next)
    for (size_t earlier : arrows[pending[next]]) {
      if (earlier == from || knownPaths.contains({from, earlier})) {
        knownPaths.insert({from, to});
        return true;
      }
      if (earlier > from && seen.insert(earlier).second)
        pending.push_back(earlier);
    }
  return false;
}

SmallVector<Unit> unitsOf(ArrayRef<Actor> listed) {
  SmallVector<Unit> units;
  for (size_t position : llvm::seq(listed.size())) {
    auto kernel = dyn_cast<KernelOp>(*Actor(listed[position]));
    (kernel && kernel.getBeside() && position > 0 ? units.back() : units.emplace_back())
        .push_back(position);
  }
  return units;
}

SmallVector<SmallVector<Actor, 1>> runOrder(Block &block, std::mt19937_64 *random) {
  ActorGraph graph(block);
  graph.addStatedArrows();
  SmallVector<Unit> units = unitsOf(graph.actors());
  std::vector<SmallVector<size_t>> waiting(graph.size());
  std::vector<size_t> awaited(units.size());
  std::set<std::pair<uint64_t, size_t>> ready;
  auto makeReady = [&](size_t unit) {
    ready.emplace(random ? (*random)() : graph[units[unit].front()].getId(), unit);
  };
  for (auto [unit, members] : llvm::enumerate(units)) {
    for (size_t member : members)
      for (size_t from : graph.predecessors(member)) {
        waiting[from].push_back(unit);
        ++awaited[unit];
      }
    if (awaited[unit] == 0)
      makeReady(unit);
  }
  SmallVector<SmallVector<Actor, 1>> order;
  while (!ready.empty()) {
    order.emplace_back();
    for (size_t member : units[ready.extract(ready.begin()).value().second]) {
      order.back().push_back(graph[member]);
      for (size_t unit : waiting[member])
        if (--awaited[unit] == 0)
          makeReady(unit);
    }
  }
  return order;
}

SmallVector<Block *> actorBlocksOf(FuncOp function) {
  SmallVector<Block *> blocks{&function.getBody().front()};
  for (size_t next = 0; next < blocks.size(); ++next)
    for (MergeOp merge : blocks[next]->getOps<MergeOp>())
      for (Region &segment : merge.getSegments())
        blocks.push_back(&segment.front());
  return blocks;
}

} // namespace eddy::plan
