#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_BRANCHTOMERGEPASS
#include "passes/support/Passes.h.inc"

namespace {

bool needsFunction(Operation &op) {
  auto branch = dyn_cast<ctl::CaseOp>(op);
  return isa<ctl::CallOp, ctl::ForOp, ctl::WhileOp>(op) || (branch && !branch.getGuarded());
}

struct BranchToMerge : impl::BranchToMergePassBase<BranchToMerge> {
  void runOnOperation() override {
    for (Operation *branch : collectOps<ctl::CaseOp>(getOperation()))
      cast<ctl::CaseOp>(branch).setGuarded(llvm::none_of(branch->getRegions(), [](Region &arm) {
        return llvm::any_of(arm.front(), needsFunction);
      }));
  }
};

} // namespace
} // namespace eddy
