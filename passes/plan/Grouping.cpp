#include "passes/plan/Grouping.h"

#include "dialects/plan/Buffers.h"

#include <llvm/ADT/BitVector.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;
using llvm::BitVector;

namespace eddy {
namespace {

/// Chains are looked for among this many launches at a time, which bounds the quadratic search.
constexpr size_t kWindow = 1024;

/// Takes steps in order. Launches, and aliases of their results, wait in a window where they can be
/// reordered; other steps go ahead of them unless they need a result.
class Grouper {
public:
  void add(Operation *step) {
    SmallVector<size_t> inputs = waitingInputsOf(step);
    bool waits = isa<plan::LaunchOp>(step) || (isa<plan::AliasOp>(step) && !inputs.empty());
    if (waits) {
      if (forkBefore(inputs) || window.size() == kWindow) {
        flush();
        inputs.clear();
      }
      return enqueue(step, inputs);
    }
    if (!inputs.empty() || llvm::any_of(step->getOpOperands(), plan::updatesInPlace))
      finish();
    arrivals.push_back(step);
  }

  /// Empties the window.
  void finish() {
    BitVector used(kWindow);
    for (const BitVector &own : ancestry)
      for (size_t earlier : own.set_bits())
        if (&own != &ancestry[earlier])
          used.set(earlier);
    forkBefore(llvm::filter_to_vector(llvm::seq(window.size()),
                                      [&](size_t position) { return !used.test(position); }));
    flush();
  }

  SmallVector<StepGroup> groups = {StepGroup()};

private:
  SmallVector<size_t> waitingInputsOf(Operation *step) const {
    SmallVector<size_t> inputs;
    step->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (auto found = positions.find(operand.getDefiningOp()); found != positions.end())
          inputs.push_back(found->second);
    });
    return inputs;
  }

  void enqueue(Operation *step, ArrayRef<size_t> inputs) {
    BitVector own(kWindow);
    own.set(window.size());
    for (size_t input : inputs)
      own |= ancestry[input];
    positions[step] = window.size();
    window.push_back(step);
    ancestry.push_back(std::move(own));
    arrivals.push_back(step);
  }

  /// Worth a thread as a whole, though no launch of it is worth splitting.
  bool isHeavy(const BitVector &chain) const {
    int64_t work = 0;
    for (size_t position : chain.set_bits())
      if (auto launch = dyn_cast<plan::LaunchOp>(window[position])) {
        if (launch.getParallel())
          return false;
        work += std::min(getConstantIntValue(launch.getWork()).value_or(0), plan::kParallelWork);
      }
    return work >= plan::kParallelWork;
  }

  /// Forks what only one or only another of `ends` needs, if both parts are heavy.
  bool forkBefore(ArrayRef<size_t> ends) {
    for (size_t index = 1; index < ends.size(); ++index) {
      BitVector left = ancestry[ends[index - 1]];
      BitVector right = ancestry[ends[index]];
      left.reset(ancestry[ends[index]]);
      right.reset(ancestry[ends[index - 1]]);
      if (isHeavy(left) && isHeavy(right)) {
        fork(left, right);
        return true;
      }
    }
    return false;
  }

  void fork(const BitVector &left, const BitVector &right) {
    StepGroup first;
    StepGroup second{{}, true};
    SmallVector<Operation *> later;
    for (Operation *step : arrivals) {
      auto found = positions.find(step);
      if (found == positions.end() ||
          !(ancestry[found->second].anyCommon(left) || ancestry[found->second].anyCommon(right)))
        groups.back().steps.push_back(step);
      else if (left.test(found->second))
        first.steps.push_back(step);
      else
        (right.test(found->second) ? second.steps : later).push_back(step);
    }
    groups.append({first, second, StepGroup()});
    arrivals = std::move(later);
  }

  void flush() {
    groups.back().steps.append(arrivals);
    arrivals.clear();
    window.clear();
    ancestry.clear();
    positions.clear();
  }

  /// Every step since the window was last empty. Without a fork they keep this order.
  SmallVector<Operation *> arrivals;
  SmallVector<Operation *> window;
  DenseMap<Operation *, size_t> positions;
  /// For each step in the window, itself and those that it depends on.
  std::vector<BitVector> ancestry;
};

} // namespace

SmallVector<StepGroup> groupSteps(ArrayRef<Operation *> steps) {
  Grouper grouper;
  for (Operation *step : steps)
    grouper.add(step);
  grouper.finish();
  llvm::erase_if(grouper.groups, [](const StepGroup &group) { return group.steps.empty(); });
  return std::move(grouper.groups);
}

SmallVector<StepGroup> groupByDevice(ArrayRef<Operation *> steps) {
  enum class Place : uint8_t { None, Gpu, Cpu, ToHost, ToDevice };
  SmallVector<StepGroup> groups;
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
    groups.back().steps.push_back(step);
  }
  for (StepGroup &group : groups)
    std::ranges::reverse(group.steps);
  std::ranges::reverse(groups);
  return groups;
}

} // namespace eddy
