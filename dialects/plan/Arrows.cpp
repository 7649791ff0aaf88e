#include "dialects/plan/Arrows.h"

#include "dialects/analysis/Speculation.h"
#include "dialects/plan/Buffers.h"

#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy::plan {
namespace {

using ByteRange = std::pair<int64_t, int64_t>;

ByteRange rangeOf(SlotOp slot) {
  auto offset = static_cast<int64_t>(slot.getOffset());
  return {offset, offset + staticBytes(slot)};
}

/// Sorts the ranges and joins those that touch.
void coalesce(SmallVectorImpl<ByteRange> &ranges) {
  llvm::sort(ranges);
  SmallVector<ByteRange> joined;
  for (ByteRange range : ranges) {
    if (!joined.empty() && range.first <= joined.back().second)
      joined.back().second = std::max(joined.back().second, range.second);
    else if (range.first != range.second)
      joined.push_back(range);
  }
  ranges = std::move(joined);
}

bool overlap(ArrayRef<ByteRange> left, ArrayRef<ByteRange> right) {
  while (!left.empty() && !right.empty()) {
    if (left[0].second <= right[0].first)
      left = left.drop_front();
    else if (right[0].second <= left[0].first)
      right = right.drop_front();
    else
      return true;
  }
  return false;
}

bool mayFail(Operation *op) {
  if (auto merge = dyn_cast<MergeOp>(op))
    return !merge.getSelector().getType().isInteger(1);
  return isa<ctl::CheckOp, nn::SequenceJoinOp, InvokeOp>(op);
}

} // namespace

ActorGraph::ActorGraph(Block &block) : listed(block.getOps<Actor>()) {
  arrows.resize(listed.size());
  ancestors.assign(listed.size(), llvm::BitVector(listed.size()));
  for (auto [position, actor] : llvm::enumerate(listed)) {
    positions[static_cast<int64_t>(actor.getId())] = position;
    SetVector<Value> inputs(actor->operand_begin(), actor->operand_end());
    if (isa<MergeOp>(actor))
      getUsedValuesDefinedAbove(actor->getRegions(), inputs);
    for (Value input : inputs)
      if (auto producer = input.getDefiningOp<Actor>(); producer && producer->getBlock() == &block)
        addArrow(positions.lookup(static_cast<int64_t>(producer.getId())), position);
  }
}

std::optional<size_t> ActorGraph::positionOf(int64_t id) const {
  auto found = positions.find(id);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

void ActorGraph::addArrow(size_t from, size_t to) {
  if (!llvm::is_contained(arrows[to], from))
    arrows[to].push_back(from);
}

void ActorGraph::close(size_t position) {
  for (size_t from : arrows[position]) {
    ancestors[position].set(from);
    ancestors[position] |= ancestors[from];
  }
}

Conflicts::Conflicts(ArrayRef<Actor> actors) {
  Roots roots;
  for (Actor actor : actors) {
    Behaviour &does = behaviours.emplace_back();
    does.calls = isa<CallOp, StackOp>(actor);
    actor->walk([&](Operation *op) {
      does.mayFail |= mayFail(op);
      does.draws |= isa<ctl::DrawOp>(op);
      does.reliesOnChecks |= !isa<Actor>(op) && (!isSpeculatable(op) || mayTrap(op));
      if (auto slot = dyn_cast<SlotOp>(op))
        does.slotsTaken.push_back(rangeOf(slot));
      for (OpOperand &use : op->getOpOperands()) {
        if (!isCounted(use.get().getType()))
          continue;
        Value root = roots.of(use.get());
        if (auto slot = root.getDefiningOp<SlotOp>(); does.used.insert(root).second && slot)
          does.slotsUsed.push_back(rangeOf(slot));
        if (updatesInPlace(use))
          does.updated.push_back(root);
      }
    });
    coalesce(does.slotsTaken);
    coalesce(does.slotsUsed);
  }
}

StringRef Conflicts::between(size_t first, size_t second) const {
  auto reason = [](const Behaviour &one, const Behaviour &other) -> StringRef {
    if (one.calls)
      return "nothing runs beside a call";
    if (one.mayFail && (other.mayFail || other.reliesOnChecks))
      return "one may fail the run";
    if (one.draws && other.draws)
      return "both draw random numbers";
    if (overlap(one.slotsUsed, other.slotsTaken))
      return "they use the same arena memory";
    if (llvm::any_of(other.updated, [&](Value root) { return one.used.contains(root); }))
      return "one reads a value that the other may update in place";
    return {};
  };
  // Actors without a path between them may be listed in either order.
  StringRef forward = reason(behaviours[first], behaviours[second]);
  return forward.empty() ? reason(behaviours[second], behaviours[first]) : forward;
}

} // namespace eddy::plan
