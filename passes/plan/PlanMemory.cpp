#include "dialects/analysis/CallGroups.h"
#include "dialects/plan/Buffers.h"
#include "passes/support/Passes.h"

#include <map>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "passes/support/Passes.h.inc"

namespace {

constexpr int64_t kSlotAlignment = 64;
/// Every context holds the whole arena, so a larger tensor is allocated only if its code runs.
constexpr int64_t kLargestSlot = int64_t{64} << 20;

/// The last op to use each tensor that can have a slot.
DenseMap<Value, Operation *> findLastUses(Operation *function) {
  plan::Roots roots;
  DenseMap<Value, Operation *> lastUses;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto empty = dyn_cast<nn::EmptyOp>(op);
        empty && empty.getType().hasStaticShape() && plan::staticBytes(empty) <= kLargestSlot)
      lastUses[empty] = op;
    for (OpOperand &use : op->getOpOperands()) {
      auto found = lastUses.find(roots.of(use.get()));
      if (found != lastUses.end() && plan::consumes(use))
        lastUses.erase(found);
      else if (found != lastUses.end())
        found->second = op;
    }
  });
  return lastUses;
}

/// The slots that are in use, above a base.
class Arena {
public:
  explicit Arena(int64_t base) : base(base) {}

  /// The lowest gap that fits, which is the likeliest to be in the cache.
  int64_t take(int64_t bytes) {
    auto size = static_cast<int64_t>(llvm::alignTo(std::max<int64_t>(bytes, 1), kSlotAlignment));
    auto *fits =
        llvm::find_if(spare, [&](int64_t offset) { return offset + size <= taken[offset]; });
    if (fits != spare.end()) {
      int64_t offset = *fits;
      spare.erase(fits);
      return offset;
    }
    int64_t offset = base;
    for (auto [begin, end] : taken) {
      if (offset + size <= begin)
        break;
      offset = end;
    }
    taken[offset] = offset + size;
    ownSlots.insert(offset);
    return offset;
  }

  void release(int64_t offset) {
    if (!isForked)
      taken.erase(offset);
    else
      (ownSlots.contains(offset) ? spare : held).push_back(offset);
  }

  /// Within a fork, an actor reuses only its own slots.
  void beginActor(bool isInFork, bool isBesideTheLast) {
    held.append(std::exchange(spare, {}));
    ownSlots.clear();
    if (!isBesideTheLast)
      for (int64_t offset : std::exchange(held, {}))
        taken.erase(offset);
    isForked = isInFork;
  }

  int64_t top() const { return taken.empty() ? base : taken.rbegin()->second; }

private:
  int64_t base;
  std::map<int64_t, int64_t> taken;
  bool isForked = false;
  DenseSet<int64_t> ownSlots;
  /// Released, for the present actor and for after the fork.
  SmallVector<int64_t> spare, held;
};

bool isBeside(Operation *op) {
  auto actor = dyn_cast_if_present<plan::KernelOp>(op);
  return actor && actor.getBeside();
}

struct PlanMemory : impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    CallGroups groups(module);
    std::vector<int64_t> bases(groups.callersFirst().size());
    int64_t arenaBytes = 0;
    for (auto [index, group] : llvm::enumerate(groups.callersFirst()))
      for (Operation *function : group)
        arenaBytes = std::max(
            arenaBytes, assignSlots(function, bases[index], [&](plan::CallOp call, int64_t top) {
              for (const plan::Callee &callee : plan::calleesOf(call)) {
                int64_t &base = bases[groups.groupOf(groups.lookup(callee.name))];
                base = std::max(base, top);
              }
            }));
    module->setAttr(plan::kArenaBytes, Builder(module).getI64IntegerAttr(arenaBytes));
  }

  /// Returns the end of the highest slot. `atCall` is told where the free memory starts.
  int64_t assignSlots(Operation *function, int64_t base,
                      function_ref<void(plan::CallOp, int64_t)> atCall) {
    DenseMap<Value, Operation *> lastUses = findLastUses(function);
    DenseMap<Operation *, SmallVector<int64_t>> releases;
    SmallVector<std::pair<nn::EmptyOp, int64_t>> offsets;
    Arena arena(base);
    int64_t highest = 0;
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<plan::Actor>(op))
        arena.beginActor(isBeside(op) || isBeside(op->getNextNode()), isBeside(op));
      if (auto empty = dyn_cast<nn::EmptyOp>(op); empty && lastUses.contains(empty)) {
        offsets.emplace_back(empty, arena.take(plan::staticBytes(empty)));
        releases[lastUses[empty]].push_back(offsets.back().second);
        highest = std::max(highest, arena.top());
      }
      if (auto call = dyn_cast<plan::CallOp>(op))
        atCall(call, arena.top());
      for (int64_t offset : releases.lookup(op))
        arena.release(offset);
    });
    for (auto [empty, offset] : offsets)
      IRRewriter(empty).replaceOpWithNewOp<plan::SlotOp>(empty, empty.getType(), offset);
    slots += offsets.size();
    return highest;
  }
};

} // namespace
} // namespace eddy
