#include "dialects/analysis/IterationSpace.h"
#include "dialects/analysis/Speculation.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Trips.h"

#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_HOISTINVARIANTSPASS
#include "passes/support/Passes.h.inc"

namespace {

bool isInvariant(Operation &op, Region &body) {
  bool invariant = true;
  auto visit = [&](Value value) { invariant &= !body.isAncestor(value.getParentRegion()); };
  llvm::for_each(op.getOperands(), visit);
  visitUsedValuesDefinedAbove(op.getRegions(), [&](OpOperand *use) { visit(use->get()); });
  return invariant;
}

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

size_t hoistFrom(ctl::ForOp loop) {
  size_t hoisted = 0;
  bool isGuarded = false;
  bool followsCheck = false;
  for (Operation &op : llvm::make_early_inc_range(loop.getBody().front().without_terminator())) {
    bool mayMove = canRunAnywhere(&op) || ((isa<ctl::CheckOp>(op) || isMemoryEffectFree(&op)) &&
                                           (!followsCheck || needsNoCheck(op)));
    if (!mayMove || !isInvariant(op, loop.getBody())) {
      followsCheck |= !wouldOpBeTriviallyDead(&op);
      continue;
    }
    if (!canRunAnywhere(&op) && !std::exchange(isGuarded, true))
      guard(loop);
    op.moveBefore(loop);
    ++hoisted;
  }
  return hoisted;
}

struct HoistInvariants : impl::HoistInvariantsPassBase<HoistInvariants> {
  void runOnOperation() override {
    for (Operation *loop : collectOps<ctl::ForOp>(getOperation()))
      hoisted += hoistFrom(cast<ctl::ForOp>(loop));
  }
};

} // namespace
} // namespace eddy
