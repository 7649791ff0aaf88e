#include "dialects/analysis/CallGroups.h"
#include "passes/plan/Grouping.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_BUILDPLANPASS
#include "passes/support/Passes.h.inc"

namespace {

constexpr uint64_t kUnnumbered = 0;

bool isControl(Operation *op) {
  return isa<ctl::CaseOp, ctl::PartialOp, ctl::SwitchOp, ctl::CallOp>(op) ||
         op->hasTrait<OpTrait::IsTerminator>();
}

/// Turns the ops of one function into actors, in place.
class FunctionPlanner {
public:
  explicit FunctionPlanner(ModuleOp module)
      : rewriter(module.getContext()), onGpu(module->hasAttr(plan::kOnGpu)) {}

  void convert(func::FuncOp function) {
    Location loc = function.getLoc();
    rewriter.setInsertionPoint(function);
    auto planned = plan::FuncOp::create(rewriter, loc, function.getName(),
                                        function.getFunctionType(), /*scheduled=*/false);
    SymbolTable::setSymbolVisibility(planned, function.getVisibility());
    planned.getBody().takeBody(function.getBody());
    function.erase();

    Block &block = planned.getBody().front();
    convert(block);
    rewriter.setInsertionPointToStart(&block);
    auto entrance = plan::EntranceOp::create(rewriter, loc, block.getArgumentTypes(), kUnnumbered);
    rewriter.replaceAllUsesWith(block.getArguments(), entrance.getResults());
    block.eraseArguments(0, block.getNumArguments());
    for (Operation *constant : constants)
      constant->erase();
  }

private:
  void convert(Block &block) {
    if (auto fail = dyn_cast<ctl::FailOp>(block.back())) {
      rewriter.setInsertionPoint(fail);
      Value never = arith::ConstantIntOp::create(rewriter, fail.getLoc(), 0, 1);
      ctl::CheckOp::create(rewriter, fail.getLoc(), never, fail.getMessage(), fail.getValues());
      fail->setOperands({});
    }
    SmallVector<Operation *> steps;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      // Each actor gets its own copies of constants.
      if (op->hasTrait<OpTrait::ConstantLike>()) {
        constants.push_back(op);
        continue;
      }
      if (!isControl(op)) {
        steps.push_back(op);
        continue;
      }
      rewriter.setInsertionPoint(op);
      for (OpOperand &use : op->getOpOperands())
        if (auto constant = use.get().getDefiningOp<arith::ConstantOp>())
          use.set(steps.emplace_back(rewriter.clone(*constant))->getResult(0));
      for (ArrayRef<Operation *> group : onGpu ? groupByDevice(steps) : groupIntoChains(steps))
        makeKernelActor(group, op);
      steps.clear();
      rewriter.setInsertionPoint(op);
      rewriter.replaceOp(op, makeControlActor(op));
    }
  }

  void makeKernelActor(ArrayRef<Operation *> steps, Operation *before) {
    Location loc = steps.front()->getLoc();
    auto body = std::make_unique<Block>();
    for (Operation *step : steps)
      step->moveBefore(body.get(), body->end());
    auto isOutside = [block = body.get()](OpOperand &use) {
      return !block->findAncestorOpInBlock(*use.getOwner());
    };
    SmallVector<Value> outputs;
    for (Operation *step : steps)
      for (Value result : step->getResults())
        if (llvm::any_of(result.getUses(), isOutside))
          outputs.push_back(result);

    rewriter.setInsertionPoint(before);
    auto actor = plan::KernelOp::create(rewriter, loc, ValueRange(outputs).getTypes(), kUnnumbered,
                                        ValueRange(), /*beside=*/nullptr);
    Block *block = body.release();
    actor.getBody().push_back(block);
    for (auto [inner, outer] : llvm::zip_equal(outputs, actor.getResults()))
      inner.replaceUsesWithIf(outer, isOutside);
    rewriter.setInsertionPointToEnd(block);
    plan::YieldOp::create(rewriter, loc, outputs);

    SetVector<Value> inputs = closeOverConstants(actor.getBody());
    takeAsArguments(*block, inputs.getArrayRef());
    actor.getInputsMutable().assign(inputs.getArrayRef());
  }

  Operation *makeControlActor(Operation *op) {
    Location loc = op->getLoc();
    return llvm::TypeSwitch<Operation *, Operation *>(op)
        .Case([&](ctl::CaseOp branch) { return makeMerge(branch); })
        .Case([&](ctl::PartialOp partial) {
          return plan::GatherOp::create(rewriter, loc, partial.getType(), kUnnumbered,
                                        *partial.getCallee(), partial.getArguments());
        })
        .Case([&](ctl::SwitchOp choice) {
          return plan::SwitchOp::create(rewriter, loc, choice.getType(), kUnnumbered,
                                        choice.getSelector(), choice.getChoices());
        })
        .Case([&](ctl::CallOp call) {
          auto exit = dyn_cast<func::ReturnOp>(call->getNextNode());
          bool isTail = exit && llvm::equal(exit.getOperands(), call.getResults());
          IntegerAttr label = isTail ? nullptr : rewriter.getI64IntegerAttr(nextLabel++);
          return plan::CallOp::create(rewriter, loc, call.getResultTypes(), kUnnumbered,
                                      call.getCalleeAttr(), op->getOperands(), label);
        })
        .Default([&](Operation *) {
          return plan::ExitOp::create(rewriter, loc, kUnnumbered, op->getOperands(),
                                      isa<ctl::FailOp>(op));
        });
  }

  plan::MergeOp makeMerge(ctl::CaseOp branch) {
    for (Region &arm : branch.getArms())
      convert(arm.front());
    rewriter.setInsertionPoint(branch);
    auto merge =
        plan::MergeOp::create(rewriter, branch.getLoc(), branch.getResultTypes(), kUnnumbered,
                              kUnnumbered, branch.getSelector(), {}, branch.getNumRegions());
    for (auto [arm, segment] : llvm::zip_equal(branch.getArms(), merge.getSegments()))
      segment.takeBody(arm);
    return merge;
  }

  IRRewriter rewriter;
  bool onGpu;
  SmallVector<Operation *> constants;
  int64_t nextLabel = 1;
};

/// Numbers the actors in the order of the source, from `next` on.
void number(Block &block, uint64_t &next) {
  for (plan::Actor actor : block.getOps<plan::Actor>()) {
    if (auto merge = dyn_cast<plan::MergeOp>(*actor)) {
      merge.setSwitchId(next++);
      for (Region &segment : merge.getSegments())
        number(segment.front(), next);
    }
    actor.setId(next++);
  }
}

void addStackActor(plan::CallOp call) {
  Block *block = call->getBlock();
  auto isLater = [&](OpOperand &use) {
    return call->isBeforeInBlock(block->findAncestorOpInBlock(*use.getOwner()));
  };
  SmallVector<Value> live;
  for (Operation &earlier : llvm::make_range(block->begin(), call->getIterator()))
    for (Value value : earlier.getResults())
      if (llvm::any_of(value.getUses(), isLater))
        live.push_back(value);
  OpBuilder builder(call->getNextNode());
  auto stack = plan::StackOp::create(builder, call.getLoc(), ValueRange(live).getTypes(),
                                     kUnnumbered, *call.getLabel(), live);
  for (auto [value, kept] : llvm::zip_equal(live, stack.getKept()))
    value.replaceUsesWithIf(
        kept, [&](OpOperand &use) { return use.getOwner() != stack && isLater(use); });
}

struct BuildPlan : impl::BuildPlanPassBase<BuildPlan> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (func::FuncOp function : functionsOf(module))
      FunctionPlanner(module).convert(function);

    CallGroups groups(module);
    for (auto [index, group] : llvm::enumerate(groups.callersFirst()))
      for (Operation *function : group) {
        Block &block = function->getRegion(0).front();
        auto reenters = [&](const plan::Callee &callee) {
          return groups.groupOf(groups.lookup(callee.name)) == index;
        };
        for (plan::CallOp call : block.getOps<plan::CallOp>())
          if (call.getLabel() && llvm::any_of(plan::calleesOf(call), reenters))
            addStackActor(call);
        uint64_t first = 0;
        number(block, first);
      }
    groups.eraseUnreachable();
  }
};

} // namespace
} // namespace eddy
