#include "passes/link/ActorSteps.h"

#include "dialects/nn/Build.h"
#include "dialects/plan/Forks.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy {
namespace {

using enum arith::CmpIPredicate;

SmallVector<Value> lookup(const IRMapping &mapping, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return mapping.lookup(value); });
}

/// The scalar arithmetic of all tasks comes first. It tells whether the fork pays, and if it does
/// not, the tasks run one after another and reuse each other's blocks.
class ForkLinker {
public:
  ForkLinker(OpBuilder &builder, IRMapping &mapping, Location loc)
      : builder(builder), mapping(mapping), loc(loc), largestSplittable(number(0)) {}

  void addTask(Block &steps) {
    SetVector<Operation *> &task = tasks.emplace_back();
    auto isOfTask = [&](Value value) { return task.contains(value.getDefiningOp()); };
    Value cost = number(0);
    for (Operation &step : steps.without_terminator()) {
      if (isa<plan::LaunchOp, plan::SlotOp, nn::EmptyOp>(step) ||
          llvm::any_of(step.getOperands(), isOfTask))
        task.insert(&step);
      else
        builder.clone(step, mapping);
      if (auto launch = dyn_cast<plan::LaunchOp>(step)) {
        Value work =
            apply<arith::MinUIOp>(mapping.lookup(Value(launch.getWork())), number(plan::kMostWork));
        cost = apply<arith::AddIOp>(cost, work);
        if (launch.getParallel())
          largestSplittable = apply<arith::MaxSIOp>(largestSplittable, work);
      }
    }
    costs.push_back(cost);
    outputs.insert_range(llvm::make_filter_range(steps.back().getOperands(), isOfTask));
  }

  void layOut() {
    if (llvm::all_of(costs, [](Value cost) { return getConstantIntValue(cost); }))
      return layOutSideBySide();
    Value pays = createPays();
    Block *test = builder.getBlock();
    Region &region = *test->getParent();
    Block *joined = addBlock(builder, region, ValueRange(outputs.getArrayRef()).getTypes());
    auto arm = [&](function_ref<void()> fill) {
      Block *block = builder.createBlock(joined);
      fill();
      cf::BranchOp::create(builder, loc, joined, lookup(mapping, outputs.getArrayRef()));
      return block;
    };
    Block *together = arm([&] { layOutSideBySide(); }), *inTurn = arm([&] { layOutInTurn(); });
    builder.setInsertionPointToEnd(test);
    cf::CondBranchOp::create(builder, loc, pays, together, inTurn);
    builder.setInsertionPointToEnd(joined);
    mapping.map(outputs, joined->getArguments());
  }

private:
  Value number(int64_t value) { return nn::createIndex(builder, loc, value); }

  template <typename Op, typename... Operands>
  Value apply(Operands... operands) {
    return builder.createOrFold<Op>(loc, operands...);
  }

  Value createPays() {
    Value total = llvm::accumulate(
        costs, number(0), [&](Value sum, Value cost) { return apply<arith::AddIOp>(sum, cost); });
    Value largest = llvm::accumulate(costs, number(0), [&](Value most, Value cost) {
      return apply<arith::MaxSIOp>(most, cost);
    });
    Value enough = number(plan::kParallelWork);
    Value hasThreads =
        apply<arith::CmpIOp>(sgt, Value(plan::ThreadsOp::create(builder, loc)), number(1));
    Value savesTime = apply<arith::CmpIOp>(sge, apply<arith::SubIOp>(total, largest), enough);
    Value noneIsSplit = apply<arith::CmpIOp>(slt, largestSplittable, enough);
    return apply<arith::AndIOp>(hasThreads, apply<arith::AndIOp>(savesTime, noneIsSplit));
  }

  void layOutInTurn() {
    for (const SetVector<Operation *> &task : tasks)
      for (Operation *step : task)
        builder.clone(*step, mapping);
  }

  /// Only the calling thread allocates.
  void layOutSideBySide() {
    auto fork = plan::ForkOp::create(builder, loc, costs, tasks.size());
    for (auto [task, body] : llvm::zip_equal(tasks, fork.getTasks())) {
      OpBuilder ahead(fork), inside(builder.getContext());
      addBlock(inside, body);
      for (Operation *step : task) {
        auto launch = dyn_cast<plan::LaunchOp>(step);
        (launch ? inside : ahead).clone(*step, mapping);
        if (launch)
          mapping.map(launch.getResults(), lookup(mapping, launch.getDestinations()));
      }
      plan::YieldOp::create(inside, loc, ValueRange());
    }
  }

  OpBuilder &builder;
  IRMapping &mapping;
  Location loc;
  /// The steps of each task that make or use its own memory.
  SmallVector<SetVector<Operation *>> tasks;
  SetVector<Value> outputs;
  SmallVector<Value> costs;
  Value largestSplittable;
};

} // namespace

void layOutSteps(OpBuilder &builder, IRMapping &mapping, ArrayRef<plan::Actor> actors) {
  auto stepsOf = [](Operation *actor) -> Block & { return actor->getRegion(0).front(); };
  for (Operation *actor : actors)
    mapping.map(stepsOf(actor).getArguments(), lookup(mapping, actor->getOperands()));
  if (actors.size() == 1) {
    for (Operation &step : stepsOf(actors.front()).without_terminator())
      builder.clone(step, mapping);
  } else {
    ForkLinker fork(builder, mapping, actors.front()->getLoc());
    for (Operation *actor : actors)
      fork.addTask(stepsOf(actor));
    fork.layOut();
  }
  for (Operation *actor : actors)
    mapping.map(actor->getResults(), lookup(mapping, stepsOf(actor).back().getOperands()));
}

} // namespace eddy
