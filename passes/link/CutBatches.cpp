#include "dialects/plan/Buffers.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Transforms/InliningUtils.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_CUTBATCHESPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Functions that each call the next one twice would otherwise fill the memory.
constexpr size_t kMostInlinedSteps = 1'000'000;

/// Also inlines the calls that inlining brings.
class FullInliner : InlinerInterface {
public:
  using InlinerInterface::InlinerInterface;

  LogicalResult run(func::FuncOp main, const SymbolTable &functions) {
    calls = llvm::to_vector(main.getOps<func::CallOp>());
    while (!calls.empty()) {
      func::CallOp call = calls.pop_back_val();
      if (failed(inlineBody(*this, call, functions.lookup<func::FuncOp>(call.getCallee()),
                            /*keepsCallee=*/true)))
        return call.emitError("cannot inline this call");
      if (steps > kMostInlinedSteps)
        return main.emitError() << "on a GPU, function calls may expand to at most "
                                << kMostInlinedSteps << " steps";
    }
    return success();
  }

private:
  void processInlinedBlocks(iterator_range<Region::iterator> blocks) override {
    for (Block &block : blocks) {
      steps += block.getOperations().size();
      llvm::append_range(calls, block.getOps<func::CallOp>());
    }
  }

  SmallVector<func::CallOp> calls;
  size_t steps = 0;
};

/// The reverse of a depth-first walk that leaves a loop, by its last successor, before it enters
/// it.
void orderBlocks(Region &body) {
  Block *entry = &body.front();
  SmallPtrSet<Block *, 16> seen{entry};
  SmallVector<std::pair<Block *, unsigned>> path{{entry, entry->getNumSuccessors()}};
  while (!path.empty()) {
    auto &[block, unvisited] = path.back();
    if (unvisited == 0) {
      if (block != &body.front())
        block->moveBefore(&body.front());
      path.pop_back();
    } else if (Block *next = block->getSuccessor(--unvisited); seen.insert(next).second) {
      path.emplace_back(next, next->getNumSuccessors());
    }
  }
}

void joinStraightBlocks(Region &body) {
  IRRewriter rewriter(body.getContext());
  for (Block &block : body)
    while (auto jump = dyn_cast<cf::BranchOp>(block.back())) {
      Block *next = jump.getDest();
      if (next == &block || !next->getSinglePredecessor())
        break;
      SmallVector<Value> arguments(jump.getOperands());
      jump.erase();
      rewriter.mergeBlocks(next, &block, arguments);
    }
}

class BatchCutter {
public:
  void cut(Block &block) {
    for (Operation &step : block) {
      bool isForHost = isa<plan::CopyOp>(step) || step.hasAttr(plan::kOnCpu);
      if (!written.empty() && (isCommand(step) ? isForHost != onHost : needsResults(step)))
        wait(step);
      // With no command pending, the control code stores the elements itself.
      if (!isCommand(step) || (isa<plan::FillOp>(step) && written.empty()))
        continue;
      onHost = isForHost;
      for (Value result : step.getResults())
        written.insert(roots.of(result));
    }
  }

private:
  static bool isCommand(Operation &step) {
    return isa<plan::LaunchOp, plan::InvokeOp, plan::CopyOp, plan::FillOp, nn::GrowOp,
               nn::SequenceJoinOp>(step);
  }

  bool needsResults(Operation &step) {
    // These write into a block that may have been a tensor which a pending command still uses.
    if (isa<nn::SequenceEmptyOp, nn::SequenceInsertOp, nn::SequenceEraseOp, plan::PackOp,
            plan::PushOp>(step))
      return true;
    if (isa<plan::TickOp>(step) || step.hasTrait<OpTrait::IsTerminator>())
      return true;
    return step
        .walk([&](nn::ExtractOp read) {
          return written.contains(roots.of(read.getSource())) ? WalkResult::interrupt()
                                                              : WalkResult::advance();
        })
        .wasInterrupted();
  }

  void wait(Operation &before) {
    OpBuilder builder(&before);
    plan::WaitOp::create(builder, before.getLoc(), batches++, onHost);
    written.clear();
  }

  plan::Roots roots;
  /// By the pending commands.
  DenseSet<Value> written;
  bool onHost = false;
  uint64_t batches = 0;
};

/// Finds the launches that touch nothing which those just before them write, and the reverse.
class OverlapFinder {
public:
  void mark(Block &block) {
    for (Operation &step : block) {
      if (auto launch = dyn_cast<plan::LaunchOp>(step))
        add(launch);
      else if (isa<plan::ReleaseOp>(step))
        hasReleased = true;
      else if (!isa<plan::AliasOp, plan::SlotOp, plan::RetainOp, nn::EmptyOp, arith::ConstantOp>(
                   step) &&
               (!llvm::all_of(step.getResultTypes(), std::mem_fn(&Type::isIntOrFloat)) ||
                isa<plan::WaitOp>(step)))
        running.clear();
    }
    running.clear();
  }

private:
  /// Any more would be too many to compare, and gain little.
  static constexpr size_t kMostTogether = 8;

  void add(plan::LaunchOp launch) {
    auto allows = [&](plan::LaunchOp earlier) {
      return isPrivate(earlier, launch) && isPrivate(launch, earlier);
    };
    if (!running.empty() && running.size() < kMostTogether && llvm::all_of(running, allows)) {
      launch->setAttr(plan::kOverlaps, UnitAttr::get(launch.getContext()));
    } else {
      running.clear();
      hasReleased = false;
    }
    running.push_back(launch);
  }

  bool isPrivate(plan::LaunchOp writer, plan::LaunchOp other) {
    for (Value written : writer.getDestinations())
      for (Value touched : other->getOperands())
        if (isa<RankedTensorType>(touched.getType()) &&
            mayShare(roots.of(written), roots.of(touched)))
          return false;
    return true;
  }

  bool mayShare(Value written, Value touched) const {
    if (written == touched)
      return true;
    auto argument = dyn_cast<BlockArgument>(touched);
    if (touched.getDefiningOp<arith::ConstantOp>())
      return false;
    auto slot = written.getDefiningOp<plan::SlotOp>();
    if (auto other = touched.getDefiningOp<plan::SlotOp>(); slot && other)
      return slot.getOffset() < other.getOffset() + plan::staticBytes(other) &&
             other.getOffset() < slot.getOffset() + plan::staticBytes(slot);
    // What another block hands on may lie in any slot.
    if (slot)
      return !touched.getDefiningOp<nn::EmptyOp>() &&
             !(argument && argument.getOwner()->isEntryBlock());
    // The pool gives out again what has been released.
    auto fresh = written.getDefiningOp<nn::EmptyOp>();
    return !fresh || fresh->getBlock() != running.front()->getBlock() || hasReleased ||
           !(argument || touched.getDefiningOp<nn::EmptyOp>() ||
             touched.getDefiningOp<plan::SlotOp>());
  }

  plan::Roots roots;
  SmallVector<plan::LaunchOp> running;
  bool hasReleased = false;
};

struct CutBatches : impl::CutBatchesPassBase<CutBatches> {
  void runOnOperation() override {
    SymbolTable functions(getOperation());
    auto main = functions.lookup<func::FuncOp>(plan::kMainFunction);
    if (failed(FullInliner(&getContext()).run(main, functions)))
      return signalPassFailure();
    for (func::FuncOp function : functionsOf(getOperation()))
      if (function != main)
        function.erase();
    IRRewriter rewriter(&getContext());
    std::ignore = eraseUnreachableBlocks(rewriter, main.getBody());
    joinStraightBlocks(main.getBody());
    orderBlocks(main.getBody());
    BatchCutter cutter;
    OverlapFinder overlaps;
    for (Block &block : main.getBody()) {
      cutter.cut(block);
      overlaps.mark(block);
    }
  }
};

} // namespace
} // namespace eddy
