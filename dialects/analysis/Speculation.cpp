#include "dialects/analysis/Speculation.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy {

bool isIntegerDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp,
             arith::CeilDivSIOp, arith::CeilDivUIOp>(op);
}

bool mayTrap(Operation *op) {
  WalkResult result = op->walk([](Operation *inner) -> WalkResult {
    return failure(isIntegerDivision(inner) &&
                   getConstantIntValue(inner->getOperand(1)).value_or(0) <= 0);
  });
  return result.wasInterrupted();
}

bool canRunAnywhere(Operation *op) { return isPure(op) && !mayTrap(op); }

} // namespace eddy
