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
    for (Block &block : main.getBody())
      cutter.cut(block);
  }
};

} // namespace
} // namespace eddy
