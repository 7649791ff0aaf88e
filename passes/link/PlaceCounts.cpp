#include "dialects/plan/Buffers.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <llvm/ADT/MapVector.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_PLACECOUNTSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Counts belong to roots: a use of an alias is a use of the value that owns its memory. Only an
/// unconditional jump passes arguments, and a label that a branch leads to has no other way in.
class CountPlacer {
public:
  explicit CountPlacer(func::FuncOp function) : function(function), builder(function) {}

  void run() {
    for (Block &block : function)
      for (Operation &op : block)
        for (auto [root, uses] : usesOf(op))
          markLiveIn(root, &block);
    for (Block &block : function)
      place(block);
  }

private:
  struct Uses {
    size_t consuming = 0;
    bool reads = false;
  };

  /// The root that holds a count on behalf of `value`, or null if it has no owner.
  Value ownerOf(Value value) {
    if (!plan::isCounted(value.getType()))
      return {};
    Value root = roots.of(value);
    return isa_and_present<arith::ConstantOp, plan::SlotOp>(root.getDefiningOp()) ? Value() : root;
  }

  llvm::SmallMapVector<Value, Uses, 4> usesOf(Operation &op) {
    llvm::SmallMapVector<Value, Uses, 4> uses;
    op.walk([&](Operation *inner) {
      // Sizes live in registers, and an alias reads nothing until it is itself used.
      if (isa<nn::DimOp, plan::AliasOp, plan::RetainOp, plan::ReleaseOp>(inner))
        return;
      for (OpOperand &use : inner->getOpOperands())
        if (Value root = ownerOf(use.get())) {
          uses[root].consuming += plan::consumes(use);
          uses[root].reads |= !plan::consumes(use);
        }
    });
    return uses;
  }

  void markLiveIn(Value root, Block *user) {
    for (SmallVector<Block *> pending{user}; !pending.empty();) {
      Block *block = pending.pop_back_val();
      if (block != root.getParentBlock() && liveIn[block].insert(root))
        llvm::append_range(pending, block->getPredecessors());
    }
  }

  void releaseUnless(const DenseSet<Value> &live, Value root, Block *block, Block::iterator at) {
    // A failure frees everything that the run holds.
    if (live.contains(root) || isa<ctl::FailOp>(block->back()))
      return;
    builder.setInsertionPoint(block, at);
    plan::ReleaseOp::create(builder, root.getLoc(), root);
  }

  void place(Block &block) {
    SetVector<Value> liveOut;
    for (Block *successor : block.getSuccessors())
      liveOut.insert_range(liveIn[successor]);
    for (Block *successor : block.getSuccessors()) {
      DenseSet<Value> needed(llvm::from_range, liveIn[successor]);
      for (Value root : liveOut)
        releaseUnless(needed, root, successor, successor->begin());
    }

    DenseSet<Value> live(llvm::from_range, liveOut);
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(block)))) {
      Block::iterator after = std::next(op->getIterator());
      for (Value result : op->getResults())
        if (ownerOf(result) == result)
          releaseUnless(live, result, &block, after);
      for (auto [root, uses] : usesOf(*op)) {
        if (uses.reads)
          releaseUnless(live, root, &block, after);
        bool handsOver = !uses.reads && !live.contains(root);
        builder.setInsertionPoint(op);
        for (size_t count = handsOver; count < uses.consuming; ++count)
          plan::RetainOp::create(builder, op->getLoc(), root);
        live.insert(root);
      }
    }
    for (Value argument : block.getArguments())
      if (ownerOf(argument))
        releaseUnless(live, argument, &block, block.begin());
  }

  func::FuncOp function;
  OpBuilder builder;
  plan::Roots roots;
  DenseMap<Block *, SetVector<Value>> liveIn;
};

struct PlaceCounts : impl::PlaceCountsPassBase<PlaceCounts> {
  void runOnOperation() override {
    for (func::FuncOp function : functionsOf(getOperation()))
      CountPlacer(function).run();
  }
};

} // namespace
} // namespace eddy
