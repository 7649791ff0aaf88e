#include "dialects/plan/Forks.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::plan {

int64_t estimateWork(Operation &step) {
  auto launch = dyn_cast<LaunchOp>(step);
  if (!launch)
    return isa<InvokeOp>(step) ? kHeavyWork : 0;
  int64_t unsplit = launch.getParallel() ? kParallelWork - 1 : kParallelWork;
  return std::clamp<int64_t>(getConstantIntValue(launch.getWork()).value_or(unsplit), 0, kMostWork);
}

bool canFork(KernelOp actor) {
  return llvm::all_of(actor.getOps(), [](Operation &step) {
    if (isa<nn::DimOp, nn::ExtractOp>(step))
      return isa<BlockArgument>(step.getOperand(0));
    return isa<LaunchOp, nn::EmptyOp, SlotOp, AliasOp, ctl::CheckOp, YieldOp>(step) ||
           isa<arith::ArithDialect, math::MathDialect>(step.getDialect());
  });
}

} // namespace eddy::plan
