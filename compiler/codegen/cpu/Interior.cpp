#include "compiler/codegen/cpu/Interior.h"

#include "dialects/analysis/Speculation.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

class InteriorFinder {
public:
  InteriorFinder(const Body &body, size_t dim) {
    interior.body = body;
    for (const Access &input : body.inputs) {
      if (!input.buffer.address && input.strides[dim].is(0))
        interior.checks.inputs.push_back(input);
      else
        unavailable.insert(input.value);
    }
    for (Operation *op : body.ops)
      visit(op);
  }

  Interior interior;

private:
  void visit(Operation *op) {
    bool isAvailable = llvm::none_of(op->getOperands(),
                                     [&](Value operand) { return unavailable.contains(operand); });
    if (isAvailable && op->getNumRegions() == 0 && canRunAnywhere(op))
      return interior.checks.ops.push_back(op);
    unavailable.insert_range(op->getResults());
    auto check = dyn_cast<scf::IfOp>(op);
    if (!check || !isAvailable)
      return;
    interior.conditions.push_back(check.getCondition());
    interior.body.taken.insert(check);
    for (Operation &nested : check.thenBlock()->without_terminator())
      visit(&nested);
  }

  /// Values that the checks cannot compute.
  DenseSet<Value> unavailable;
};

} // namespace

Interior findInterior(const Body &body, size_t dim) { return InteriorFinder(body, dim).interior; }

} // namespace eddy::codegen::cpu
