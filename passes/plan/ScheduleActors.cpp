#include "dialects/nn/Constants.h"
#include "dialects/plan/Arrows.h"
#include "dialects/plan/Conflicts.h"
#include "dialects/plan/Forks.h"
#include "passes/support/Passes.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

#include <set>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_SCHEDULEACTORSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Memory matters when sizes are large, so this is what an open one is taken to be.
constexpr double kOpenSize = 4096;
/// The source's order tends to suit the cache, so another must save this share of the peak.
constexpr double kLeastSaving = 0.125;
/// The actors of a fork have their slots and their results at the same time, even on one thread.
/// Beyond these bytes, a fork has only a few actors, and its results add only this share to the
/// peak.
constexpr double kForkBytes = 2 << 20, kForkShare = 0.5;
constexpr size_t kFewTasks = 4, kMostTasks = 256;

double estimateBytes(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto bytes = static_cast<double>(nn::elementBytes(type.getElementType()));
  for (int64_t size : type.getShape())
    bytes *= ShapedType::isStatic(size) ? static_cast<double>(size) : kOpenSize;
  return bytes;
}

/// Splitting a launch balances the threads better, and needs no more memory.
bool isAlwaysSplit(plan::LaunchOp launch) {
  return launch.getLarge() || (launch.getParallel() && getConstantIntValue(launch.getWork()));
}

/// List scheduling: of the actors that wait for nothing, the one with the lowest priority goes
/// next.
class Scheduler {
public:
  Scheduler(Block &block, bool mayFork)
      : graph(block), footprints(plan::footprintsOf(graph.actors())),
        users(plan::findUsers(footprints)), costs(graph.size()), successors(graph.size()) {
    for (const plan::Conflict &conflict : plan::findRequiredOrder(footprints, graph.actors()))
      graph.addArrow(conflict.first, conflict.second);
    size_t exit = graph.size() - 1;
    for (size_t position : llvm::seq(exit)) {
      graph.addArrow(position, exit);
      if (position > 0 && isa<plan::EntranceOp>(graph[0]))
        graph.addArrow(0, position);
    }
    for (size_t position : llvm::seq(graph.size())) {
      for (size_t earlier : graph.predecessors(position))
        successors[earlier].push_back(position);
      estimate(position, mayFork);
    }
  }

  /// Returns the number of forks. With `random`, the order is any that the program allows.
  size_t run(std::mt19937_64 *random) {
    std::vector<Priority> priorities = sourcePriorities(), onDemand = demandPriorities();
    double peak = schedule(priorities, kNoForks).peak;
    if (double lower = schedule(onDemand, kNoForks).peak; lower < (1 - kLeastSaving) * peak)
      std::tie(priorities, peak) = std::pair(onDemand, lower);
    if (random)
      for (Priority &priority : priorities)
        priority.second = (*random)();
    Schedule chosen = schedule(priorities, peak + std::max(kForkShare * peak, kForkBytes));
    size_t forks = 0;
    for (const plan::Unit &unit : chosen.units) {
      forks += unit.size() > 1;
      for (size_t member : unit) {
        Operation *actor = graph[member];
        actor->moveBefore(actor->getBlock(), actor->getBlock()->end());
        if (member != unit.front())
          cast<plan::KernelOp>(actor).setBeside(graph[unit.front()].getId());
      }
    }
    return forks;
  }

private:
  static constexpr double kNoForks = -1;

  struct Schedule {
    SmallVector<plan::Unit> units;
    /// In bytes, on one thread.
    double peak = 0;
  };
  /// Whether the actor can wait, and then its place among its like.
  using Priority = std::pair<bool, size_t>;
  using Queue = std::set<std::pair<Priority, size_t>>;

  struct Cost {
    int64_t work = 0;
    bool mayFork = false;
    /// What it leaves for other actors, what it needs besides while it runs, and the part of both
    /// whose size is fixed.
    double keptBytes = 0, passingBytes = 0, fixedBytes = 0;
  };

  void estimate(size_t position, bool mayFork) {
    Cost &cost = costs[position];
    Operation *actor = graph[position];
    actor->walk([&](Operation *step) { cost.work += plan::estimateWork(*step); });
    if (footprints[position].calls)
      cost.work = plan::kHeavyWork;
    auto steps = dyn_cast<plan::KernelOp>(actor);
    cost.mayFork = mayFork && steps && cost.work >= plan::kHeavyWork && plan::canFork(steps) &&
                   llvm::none_of(steps.getOps<plan::LaunchOp>(), isAlwaysSplit);
    for (Value tensor : footprints[position].allocated) {
      double bytes = estimateBytes(tensor);
      // A chain needs the tensor that a step reads and the one that it writes.
      double before = cost.keptBytes + cost.passingBytes;
      if (users[tensor].size() > 1)
        cost.keptBytes += kept[tensor] = bytes;
      else
        cost.passingBytes = std::max(cost.passingBytes, 2 * bytes);
      if (cast<RankedTensorType>(tensor.getType()).hasStaticShape())
        cost.fixedBytes += cost.keptBytes + cost.passingBytes - before;
    }
  }

  /// Light actors go first, so that all the heavy ones that could run side by side are ready
  /// together.
  std::vector<Priority> sourcePriorities() const {
    std::vector<Priority> priorities(graph.size());
    for (auto [position, priority] : llvm::enumerate(priorities))
      priority = {costs[position].work >= plan::kHeavyWork, graph[position].getId()};
    return priorities;
  }

  /// An actor that takes more memory than it helps to free runs only when its results are wanted:
  /// in the order in which a depth-first walk from the exit leaves the actors.
  std::vector<Priority> demandPriorities() const {
    std::vector<Priority> priorities(graph.size());
    std::vector<bool> isSeen(graph.size());
    SmallVector<std::pair<size_t, SmallVector<size_t>>> path;
    auto enter = [&](size_t position) {
      // The largest input is made last, so that it does not wait while the others are.
      SmallVector<size_t> unvisited(graph.predecessors(position));
      std::ranges::sort(unvisited, std::greater(), [&](size_t earlier) {
        return std::pair(costs[earlier].keptBytes, earlier);
      });
      path.emplace_back(position, std::move(unvisited));
      isSeen[position] = true;
    };
    enter(graph.size() - 1);
    for (size_t left = 0; !path.empty();) {
      auto &[position, unvisited] = path.back();
      if (unvisited.empty()) {
        priorities[position] = {costs[position].keptBytes > shareOfInputs(position), left++};
        path.pop_back();
      } else if (size_t next = unvisited.pop_back_val(); !isSeen[next]) {
        enter(next);
      }
    }
    return priorities;
  }

  double shareOfInputs(size_t position) const {
    double bytes = 0;
    for (Value root : footprints[position].used)
      if (ArrayRef<size_t> all = users.at(root); all.front() != position)
        bytes += kept.lookup(root) / static_cast<double>(all.size() - 1);
    return bytes;
  }

  /// A fork may take the tensors that are alive up to `limit` bytes.
  Schedule schedule(ArrayRef<Priority> priorities, double limit) const {
    Queue ready, readyToFork;
    std::vector<size_t> awaited(graph.size());
    auto makeReady = [&](size_t position) {
      ready.emplace(priorities[position], position);
      if (costs[position].mayFork)
        readyToFork.emplace(priorities[position], position);
    };
    for (auto [position, count] : llvm::enumerate(awaited)) {
      count = graph.predecessors(position).size();
      if (count == 0)
        makeReady(position);
    }
    Schedule result;
    DenseMap<Value, size_t> usesSoFar;
    for (double live = 0; !ready.empty();) {
      size_t first = ready.begin()->second;
      result.units.push_back(costs[first].mayFork ? chooseFork(readyToFork, limit - live)
                                                  : plan::Unit{first});
      for (size_t member : result.units.back()) {
        ready.erase({priorities[member], member});
        readyToFork.erase({priorities[member], member});
        live += costs[member].keptBytes;
        result.peak = std::max(result.peak, live + costs[member].passingBytes);
        for (Value root : footprints[member].used)
          if (++usesSoFar[root] == users.at(root).size())
            live -= kept.lookup(root);
        for (size_t next : successors[member])
          if (--awaited[next] == 0)
            makeReady(next);
      }
    }
    return result;
  }

  /// The first candidate, with the next ones if other threads could take enough work off its own.
  plan::Unit chooseFork(const Queue &candidates, double room) const {
    plan::Unit tasks;
    double bytes = 0;
    int64_t total = 0, largest = 0;
    for (size_t task : llvm::make_second_range(candidates)) {
      bytes += costs[task].fixedBytes;
      room -= costs[task].keptBytes;
      if (tasks.size() >= (room < 0 ? 1 : bytes > kForkBytes ? kFewTasks : kMostTasks))
        break;
      tasks.push_back(task);
      total += costs[task].work;
      largest = std::max(largest, costs[task].work);
    }
    if (total - largest < plan::kParallelWork)
      tasks.truncate(1);
    return tasks;
  }

  plan::ActorGraph graph;
  std::vector<plan::Footprint> footprints;
  plan::Users users;
  std::vector<Cost> costs;
  std::vector<SmallVector<size_t>> successors;
  /// The bytes of each tensor that one actor leaves for others.
  DenseMap<Value, double> kept;
};

struct ScheduleActors : impl::ScheduleActorsPassBase<ScheduleActors> {
  using ScheduleActorsPassBase::ScheduleActorsPassBase;

  void runOnOperation() override {
    std::mt19937_64 random(seed);
    bool mayFork = !getOperation()->hasAttr(plan::kOnGpu);
    for (plan::FuncOp function : getOperation().getOps<plan::FuncOp>())
      for (Block *block : plan::actorBlocksOf(function))
        forks += Scheduler(*block, mayFork).run(shuffle ? &random : nullptr);
  }
};

} // namespace
} // namespace eddy
