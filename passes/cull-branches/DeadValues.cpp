// A carried value that only feeds itself has uses, so liveness is marked from the roots instead.
// MLIR's own liveness analysis does not see the tensors that the body of an `nn.map` reads.

#include "passes/cull-branches/Cull.h"

#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {
namespace {

bool isControl(Operation *op) { return isa<ctl::CaseOp, ctl::ForOp, ctl::WhileOp>(op); }

/// The operand lists that give a control op's results: its initial values and what regions yield.
SmallVector<MutableOperandRange> sourcesOf(Operation *op) {
  SmallVector<MutableOperandRange> sources;
  if (auto loop = dyn_cast<ctl::ForOp>(op))
    sources.push_back(loop.getInitsMutable());
  if (auto loop = dyn_cast<ctl::WhileOp>(op))
    sources.push_back(loop.getInitsMutable());
  for (Region &region : op->getRegions().drop_front(isa<ctl::WhileOp>(op))) {
    if (auto next = dyn_cast<ctl::ContinueOp>(region.front().back()))
      sources.push_back(next.getValuesMutable());
    if (auto yield = dyn_cast<ctl::YieldOp>(region.front().back()))
      sources.push_back(yield.getValuesMutable());
  }
  return sources;
}

/// The values that decide which regions of a control op run, and how often.
SmallVector<Value> decidersOf(Operation *op) {
  if (auto branch = dyn_cast<ctl::CaseOp>(op))
    return {branch.getSelector()};
  SmallVector<Value> deciders(op->getOperands().drop_back(op->getNumResults()));
  Operation &last = op->getRegion(0).front().back();
  if (isa<ctl::YieldOp>(last))
    deciders.push_back(last.getOperand(0));
  if (auto next = dyn_cast<ctl::ContinueOp>(last); next && next.getCondition())
    deciders.push_back(next.getCondition());
  return deciders;
}

class Liveness {
public:
  explicit Liveness(func::FuncOp function) {
    function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isControl(op)) {
        if (auto own = dyn_cast<MemoryEffectOpInterface>(op); own && !own.hasNoEffect())
          mark(op);
        return WalkResult::advance();
      }
      if (isa<func::ReturnOp, ctl::FailOp>(op) ||
          (!op->hasTrait<OpTrait::IsTerminator>() && !wouldOpBeTriviallyDead(op)))
        mark(op);
      return WalkResult::skip();
    });
    while (!pending.empty())
      trace(pending.pop_back_val());
  }

  bool isLive(Operation *op) const { return ops.contains(op); }
  bool isLive(Value value) const { return values.contains(value); }

private:
  void mark(Value value) {
    if (values.insert(value).second)
      pending.push_back(value);
  }

  void mark(Operation *op) {
    for (; !isa<func::FuncOp>(op) && ops.insert(op).second; op = op->getParentOp()) {
      for (Value value : isControl(op) ? decidersOf(op) : SmallVector<Value>(op->getOperands()))
        mark(value);
      if (!isControl(op))
        visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) { mark(use->get()); });
    }
  }

  void trace(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      Operation *loop = argument.getOwner()->getParentOp();
      size_t counters = isa<ctl::ForOp>(loop);
      if (isControl(loop) && argument.getArgNumber() >= counters)
        mark(loop->getResult(argument.getArgNumber() - counters));
      return;
    }
    auto result = cast<OpResult>(value);
    mark(result.getOwner());
    if (isControl(result.getOwner()))
      for (const MutableOperandRange &source : sourcesOf(result.getOwner()))
        mark(source[result.getResultNumber()].get());
  }

  DenseSet<Operation *> ops;
  DenseSet<Value> values;
  SmallVector<Value> pending;
};

void eraseResults(Operation *op, const BitVector &dead) {
  for (MutableOperandRange source : sourcesOf(op))
    for (int position = dead.find_last(); position >= 0; position = dead.find_prev(position))
      source.erase(position);
  if (!isa<ctl::CaseOp>(op))
    for (Region &region : op->getRegions()) {
      size_t counters = region.getNumArguments() - dead.size();
      region.front().eraseArguments([&, position = size_t{0}](BlockArgument) mutable {
        size_t current = position++;
        return current >= counters && dead.test(current - counters);
      });
    }
  IRRewriter(op).eraseOpResults(op, dead);
}

} // namespace

bool removeDeadValues(func::FuncOp function) {
  Liveness liveness(function);
  SmallVector<Operation *> deadOps;
  SmallVector<std::pair<Operation *, BitVector>> narrowed;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!liveness.isLive(op) && !op->hasTrait<OpTrait::IsTerminator>())
      deadOps.push_back(op);
    if (!liveness.isLive(op) || !isControl(op))
      return WalkResult::skip();
    BitVector dead;
    for (Value result : op->getResults())
      dead.push_back(!liveness.isLive(result));
    if (dead.any())
      narrowed.emplace_back(op, dead);
    return WalkResult::advance();
  });

  for (Operation *op : deadOps)
    op->dropAllUses();
  for (Operation *op : deadOps)
    op->erase();
  // A dead value may still be yielded at a dead position of another op.
  for (auto &[op, dead] : narrowed)
    for (const MutableOperandRange &source : sourcesOf(op))
      for (unsigned position : dead.set_bits())
        source[position].drop();
  for (auto &[op, dead] : narrowed)
    eraseResults(op, dead);
  return !narrowed.empty();
}

} // namespace eddy
