#include "passes/kernels/BoundsChecks.h"

#include "dialects/analysis/Speculation.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace eddy {

BoundsChecks::BoundsChecks(Block &body, Value column) : unavailable{column} { visit(body); }

void BoundsChecks::visit(Block &block) {
  for (Operation &op : block.without_terminator()) {
    bool isAvailable = llvm::none_of(op.getOperands(),
                                     [&](Value operand) { return unavailable.contains(operand); });
    if (isAvailable && op.getNumRegions() == 0 && canRunAnywhere(&op)) {
      arithmetic.push_back(&op);
      continue;
    }
    unavailable.insert_range(op.getResults());
    if (auto branch = dyn_cast<scf::IfOp>(op); branch && isAvailable) {
      branches.insert(branch);
      visit(*branch.thenBlock());
    }
  }
}

} // namespace eddy
