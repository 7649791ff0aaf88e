#include "dialects/analysis/IterationSpace.h"
#include "dialects/analysis/Speculation.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Trips.h"

#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/LoopInvariantCodeMotionUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_HOISTINVARIANTSPASS
#include "passes/support/Passes.h.inc"

namespace {

bool needsNoCheck(Operation &op) {
  if (!isa<nn::MapOp, nn::ReduceOp>(op) || mayTrap(&op))
    return isa<ctl::CheckOp>(op);
  return !op.walk([](nn::ExtractOp read) {
              return WalkResult(success(IterationSpace::around(read)->staysInRange(read)));
            }).wasInterrupted();
}

/// Moves the loop into a branch that is taken only if it makes a trip.
void guard(ctl::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value hasTrips = createHasTrips(builder, loop);
  if (matchPattern(hasTrips, m_One()))
    return;
  auto branch = ctl::CaseOp::create(builder, loop.getResultTypes(), hasTrips, 2);
  loop.replaceAllUsesWith(branch.getResults());
  addBlock(builder, branch.getArms()[0]);
  ctl::YieldOp::create(builder, loop.getInits());
  addBlock(builder, branch.getArms()[1]);
  loop->moveBefore(ctl::YieldOp::create(builder, loop.getResults()));
}

/// The first op from `op` on that may fail, and so may be what keeps later ones from faulting.
Operation *firstCheckFrom(Operation *op) {
  while (wouldOpBeTriviallyDead(op))
    op = op->getNextNode();
  return op;
}

size_t hoistFrom(ctl::ForOp loop) {
  Operation *firstCheck = firstCheckFrom(&loop.getBody().front().front());
  bool isGuarded = false;
  auto isOutside = [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); };
  auto mayMove = [&](Operation *op, Region *) {
    return canRunAnywhere(op) || ((isa<ctl::CheckOp>(op) || isMemoryEffectFree(op)) &&
                                  (!firstCheck->isBeforeInBlock(op) || needsNoCheck(*op)));
  };
  auto move = [&](Operation *op, Region *) {
    if (!canRunAnywhere(op) && !std::exchange(isGuarded, true))
      guard(loop);
    if (op == firstCheck)
      firstCheck = firstCheckFrom(op->getNextNode());
    loop.moveOutOfLoop(op);
  };
  return moveLoopInvariantCode(loop.getLoopRegions(), isOutside, mayMove, move);
}

struct HoistInvariants : impl::HoistInvariantsPassBase<HoistInvariants> {
  void runOnOperation() override {
    for (Operation *loop : collectOps<ctl::ForOp>(getOperation()))
      hoisted += hoistFrom(cast<ctl::ForOp>(loop));
  }
};

} // namespace
} // namespace eddy
