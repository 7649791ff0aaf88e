#include "dialects/plan/Conflicts.h"

#include "dialects/analysis/Speculation.h"

#include <map>

using namespace mlir;

namespace eddy::plan {
namespace {

bool mayFailOrDraw(Operation *op) {
  if (auto merge = dyn_cast<MergeOp>(op))
    return !merge.getSelector().getType().isInteger(1);
  return isa<ctl::CheckOp, ctl::DrawOp, nn::SequenceJoinOp, InvokeOp, CallOp>(op);
}

/// Something that many may share at once, but that some need to themselves.
class Resource {
public:
  void use(size_t position, bool isExclusive, StringRef reason, Conflicts &conflicts) {
    if (owner)
      conflicts.push_back({*owner, position, reason});
    if (!isExclusive)
      return sharers.push_back(position);
    for (size_t sharer : std::exchange(sharers, {}))
      conflicts.push_back({sharer, position, reason});
    owner = position;
  }

private:
  std::optional<size_t> owner;
  SmallVector<size_t, 2> sharers;
};

/// The slot that last lay on each part of the arena.
class Tenants {
public:
  /// Returns those that `slot` displaces.
  SmallVector<Value> moveIn(SlotOp slot) {
    auto begin = static_cast<int64_t>(slot.getOffset());
    int64_t end = begin + staticBytes(slot);
    auto first = splitAt(begin), last = splitAt(end);
    SmallVector<Value> displaced;
    for (const auto &[start, tenant] : llvm::make_range(first, last))
      if (tenant)
        displaced.push_back(tenant);
    byStart.erase(first, last);
    byStart.try_emplace(begin, slot);
    return displaced;
  }

private:
  std::map<int64_t, Value>::iterator splitAt(int64_t offset) {
    return byStart.try_emplace(offset, std::prev(byStart.upper_bound(offset))->second).first;
  }

  std::map<int64_t, Value> byStart{{INT64_MIN, Value()}};
};

} // namespace

Footprint::Footprint(Operation *op, Roots &roots) {
  auto use = [&](Value value, bool takesCount) {
    Value root = isCounted(value.getType()) ? roots.of(value) : Value();
    if (!root || root.getDefiningOp<arith::ConstantOp>())
      return;
    used.insert(root);
    if (takesCount)
      consumed.insert(root);
  };
  if (auto call = dyn_cast<CallOp>(op)) {
    calls = true;
    isBarrier = !call.getLabel() || stackOf(call);
    // What a gather actor has bound changes hands only here.
    for (const Callee &callee : calleesOf(call))
      for (Value argument : callee.arguments)
        use(argument, true);
  }
  isBarrier |= isa<StackOp>(op);
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    hasEffects |= mayFailOrDraw(inner);
    reliesOnChecks |= !isa<Actor>(inner) && (!isSpeculatable(inner) || mayTrap(inner));
    for (OpOperand &operand : inner->getOpOperands())
      use(operand.get(), consumes(operand) && !isa<GatherOp>(inner));
    for (Value result : inner->getResults())
      if (isa<RankedTensorType>(result.getType()) && !isa<arith::ConstantOp, EntranceOp>(inner) &&
          roots.of(result) == result) {
        allocated.push_back(result);
        used.insert(result);
      }
  });
}

Conflicts findRequiredOrder(ArrayRef<Footprint> footprints, ArrayRef<size_t> sequence) {
  Conflicts conflicts;
  std::optional<size_t> lastEffect;
  Resource frame;
  DenseMap<Value, Resource> values;
  for (size_t position : sequence) {
    const Footprint &does = footprints[position];
    // Work that comes before a check may as well wait until after it.
    if (lastEffect && (does.hasEffects || does.reliesOnChecks))
      conflicts.push_back({*lastEffect, position, "the first may fail the run or draw"});
    if (does.hasEffects)
      lastEffect = position;
    frame.use(position, does.isBarrier, "nothing moves past a tail call or one that may re-enter",
              conflicts);
    for (Value root : does.used)
      values[root].use(position, does.consumed.contains(root),
                       "one reads a value that the other may update in place", conflicts);
  }
  return conflicts;
}

Conflicts findRequiredOrder(ArrayRef<Footprint> footprints, ArrayRef<Actor> actors) {
  auto sequence = llvm::to_vector(llvm::seq(actors.size()));
  std::ranges::sort(sequence, {}, [&](size_t position) { return Actor(actors[position]).getId(); });
  return findRequiredOrder(footprints, sequence);
}

Conflicts findArenaReuses(ArrayRef<Footprint> footprints) {
  constexpr StringLiteral kReason = "they use the same arena memory";
  Conflicts conflicts;
  Users users = findUsers(footprints);
  Tenants tenants;
  DenseSet<Value> seen;
  Resource arena;
  for (auto [position, does] : llvm::enumerate(footprints)) {
    bool usesArena = false;
    for (Value root : does.used) {
      auto slot = root.getDefiningOp<SlotOp>();
      usesArena |= slot != nullptr;
      if (!slot || !seen.insert(slot).second)
        continue;
      for (Value tenant : tenants.moveIn(slot))
        for (size_t user : users[tenant])
          if (user != position)
            conflicts.push_back({user, position, kReason});
    }
    // A callee may take all that is free at its call.
    if (usesArena || does.calls)
      arena.use(position, does.calls, kReason, conflicts);
  }
  return conflicts;
}

Users findUsers(ArrayRef<Footprint> footprints) {
  Users users;
  for (auto [position, does] : llvm::enumerate(footprints))
    for (Value root : does.used)
      users[root].push_back(position);
  return users;
}

} // namespace eddy::plan
