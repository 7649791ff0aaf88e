#include "passes/plan/Grouping.h"

#include "dialects/plan/Conflicts.h"
#include "dialects/plan/Forks.h"

using namespace mlir;

namespace eddy {
namespace {

using plan::kHeavyWork;

constexpr int64_t kLargeBytes = 64 << 10;

bool isLargeResult(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor && isa<OpResult>(value) && !value.getDefiningOp<arith::ConstantOp>() &&
         (!tensor.hasStaticShape() || plan::staticBytes(value) >= kLargeBytes);
}

/// Going backwards, a step joins the chain that has all its successors, unless that would tie it to
/// other heavy work that it does not depend on. A last node stands for whatever follows the steps.
class ChainFinder {
public:
  explicit ChainFinder(ArrayRef<Operation *> steps) : steps(steps), nodes(steps.size() + 1) {
    findSuccessors();
    measure();
    findChains();
  }

  /// A group without work only computes scalars for several others, and joins one like it.
  StepGroups groups() const {
    std::vector<Piece> pieces = cutAtLateInputs();
    llvm::sort(pieces,
               [](const Piece &a, const Piece &b) { return a.nodes.back() < b.nodes.back(); });
    StepGroups groups(1);
    SmallVector<bool> hasWork{false};
    // For each node, the last group that it waits for.
    std::vector<size_t> awaited(nodes.size());
    for (const Piece &piece : pieces) {
      size_t group = 0;
      for (size_t node : piece.nodes)
        group = std::max(group, awaited[node]);
      if (piece.work > 0 || hasWork[group]) {
        group = groups.size();
        groups.emplace_back();
        hasWork.push_back(piece.work > 0);
      }
      for (size_t node : piece.nodes) {
        groups[group].push_back(steps[node]);
        for (size_t next : nodes[node].successors)
          awaited[next] = std::max(awaited[next], group);
      }
    }
    llvm::erase_if(groups, [](const auto &group) { return group.empty(); });
    return groups;
  }

private:
  struct Node {
    SmallVector<size_t, 2> successors;
    /// The nearest node that every path from this one passes.
    size_t postDominator = 0;
    /// Its own work, that of the longest path after it, and that of all that it post-dominates.
    int64_t work = 0, workAfter = 0, workBehind = 0;
    /// How many branches it post-dominates directly.
    size_t branches = 0;
    size_t chain = 0;

    int64_t pathWork() const { return work + workAfter; }
  };

  struct Piece {
    SmallVector<size_t> nodes;
    int64_t work = 0;
  };

  void findSuccessors() {
    DenseMap<Operation *, size_t> positions;
    for (auto [position, step] : llvm::enumerate(steps))
      positions[step] = position;
    for (auto [step, node] : llvm::zip(steps, nodes))
      for (Operation *user : step->getUsers())
        node.successors.push_back(
            positions.lookup_or(step->getBlock()->findAncestorOpInBlock(*user), steps.size()));
    for (const plan::Conflict &conflict : plan::findRequiredOrder(
             plan::footprintsOf(steps), llvm::to_vector(llvm::seq(steps.size()))))
      nodes[conflict.first].successors.push_back(conflict.second);
    for (Node &node : llvm::drop_end(nodes))
      if (node.successors.empty())
        node.successors.push_back(steps.size());
  }

  void measure() {
    for (auto [step, node] : llvm::reverse(llvm::zip_equal(steps, llvm::drop_end(nodes)))) {
      node.work = plan::estimateWork(*step);
      node.postDominator = node.successors.front();
      for (size_t other : node.successors) {
        node.workAfter = std::max(node.workAfter, nodes[other].pathWork());
        while (other != node.postDominator) {
          size_t &earlier = other < node.postDominator ? other : node.postDominator;
          earlier = nodes[earlier].postDominator;
        }
      }
    }
    for (Node &node : llvm::drop_end(nodes)) {
      node.workBehind += node.work;
      nodes[node.postDominator].workBehind += node.workBehind;
      nodes[node.postDominator].branches += isBranch(node);
    }
  }

  /// Whether it ends heavy work, with little more to come before its post-dominator.
  bool isBranch(const Node &node) const {
    return node.workBehind >= kHeavyWork &&
           node.workAfter - nodes[node.postDominator].pathWork() < kHeavyWork;
  }

  void findChains() {
    for (Node &node : llvm::reverse(llvm::drop_end(nodes))) {
      node.chain = nodes[node.successors.front()].chain;
      bool isShared = llvm::any_of(node.successors,
                                   [&](size_t next) { return nodes[next].chain != node.chain; });
      bool hasRival = isBranch(node) && nodes[node.postDominator].branches > 1;
      bool isOffThePath =
          node.work >= kHeavyWork && node.workAfter + kHeavyWork <= longestPaths[node.chain];
      if (isShared || hasRival || isOffThePath) {
        node.chain = longestPaths.size();
        longestPaths.emplace_back();
      }
      longestPaths[node.chain] = std::max(longestPaths[node.chain], node.pathWork());
    }
  }

  /// An actor needs all its inputs at its start, so a large or costly one that is wanted later
  /// starts another actor.
  std::vector<Piece> cutAtLateInputs() const {
    std::vector<Piece> finished, open(longestPaths.size());
    DenseSet<std::pair<size_t, Value>> inHand;
    DenseSet<Value> tookWork;
    for (auto [position, step] : llvm::enumerate(steps)) {
      size_t chain = nodes[position].chain;
      bool waits = false;
      for (Value operand : step->getOperands())
        waits |= (isLargeResult(operand) || tookWork.contains(operand)) &&
                 inHand.insert({chain, operand}).second;
      if (waits && open[chain].work >= kHeavyWork)
        finished.push_back(std::exchange(open[chain], {}));
      open[chain].nodes.push_back(position);
      open[chain].work += nodes[position].work;
      for (Value result : step->getResults()) {
        inHand.insert({chain, result});
        if (nodes[position].workBehind >= kHeavyWork)
          tookWork.insert(result);
      }
    }
    llvm::copy_if(open, std::back_inserter(finished),
                  [](const Piece &piece) { return !piece.nodes.empty(); });
    return finished;
  }

  ArrayRef<Operation *> steps;
  std::vector<Node> nodes;
  /// The work from the start of each chain to the end of the steps.
  SmallVector<int64_t> longestPaths{0};
};

} // namespace

StepGroups groupIntoChains(ArrayRef<Operation *> steps) { return ChainFinder(steps).groups(); }

StepGroups groupByDevice(ArrayRef<Operation *> steps) {
  enum class Place : uint8_t { None, Gpu, Cpu, ToHost, ToDevice };
  StepGroups groups;
  Place last = Place::None;
  // Going backwards, memory and sizes join the step that they were made for.
  for (Operation *step : llvm::reverse(steps)) {
    Place place = step->hasAttr(plan::kOnCpu) ? Place::Cpu : Place::Gpu;
    if (auto copy = dyn_cast<plan::CopyOp>(step))
      place = copy.getToHost() ? Place::ToHost : Place::ToDevice;
    bool isWork = isa<DestinationStyleOpInterface, nn::ExtractOp>(step);
    if (groups.empty() || (isWork && place != last)) {
      groups.emplace_back();
      last = place;
    }
    groups.back().push_back(step);
  }
  llvm::for_each(groups, std::ranges::reverse);
  std::ranges::reverse(groups);
  return groups;
}

} // namespace eddy
