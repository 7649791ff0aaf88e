#include "passes/cull-branches/Cull.h"

#include <llvm/ADT/ScopedHashTable.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {
namespace {

/// Walks a function with the integers and booleans whose values the path so far has decided.
class ConditionPropagator {
public:
  void visit(Block &block) {
    for (Operation &op : block) {
      substitute(op);
      if (auto check = dyn_cast<ctl::CheckOp>(op))
        learn(check.getCondition(), 1);
      if (!isa<ctl::CaseOp, ctl::ForOp, ctl::WhileOp>(op))
        continue;
      for (Region &region : op.getRegions()) {
        Scope scope(known);
        if (auto branch = dyn_cast<ctl::CaseOp>(op))
          learn(branch.getSelector(), region.getRegionNumber());
        visit(region.front());
      }
    }
  }

  using Table = llvm::ScopedHashTable<Value, int64_t>;
  using Scope = Table::ScopeTy;
  Table known;
  bool changed = false;

private:
  void substitute(Operation &op) {
    for (OpOperand &use : op.getOpOperands()) {
      // Elsewhere an integer keeps its name, by which sizes are known to be equal.
      Type type = use.get().getType();
      if (!known.count(use.get()) || !(type.isInteger(1) || isa<arith::CmpIOp, ctl::CaseOp>(op)))
        continue;
      OpBuilder builder(&op);
      use.set(arith::ConstantIntOp::create(builder, op.getLoc(), type, known.lookup(use.get())));
      changed = true;
    }
  }

  using Facts = SmallVector<std::pair<Value, int64_t>>;

  /// A model may join any number of conditions, so this keeps its own stack.
  void learn(Value first, int64_t firstIs) {
    for (Facts pending{{first, firstIs}}; !pending.empty();) {
      auto [value, is] = pending.pop_back_val();
      if (known.count(value) || matchPattern(value, m_Constant()))
        continue;
      known.insert(value, is);
      if (Operation *op = value.getDefiningOp(); op && value.getType().isInteger(1))
        addImplied(op, is, pending);
    }
  }

  static void addImplied(Operation *op, bool is, Facts &facts) {
    if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
      facts.emplace_back(op->getOperand(0), !is);
    if (is ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))
      for (Value operand : op->getOperands())
        facts.emplace_back(operand, is);
    if (auto comparison = dyn_cast<arith::CmpIOp>(op))
      addCompared(comparison, is, facts);
  }

  static void addCompared(arith::CmpIOp comparison, bool is, Facts &facts) {
    // The negation of a comparison has been folded into the opposite comparison. That uses both
    // operands, so the search ends with the one that has fewer users.
    for (auto [left, right] :
         llvm::zip(comparison.getLhs().getUsers(), comparison.getRhs().getUsers()))
      for (Operation *user : {left, right})
        if (auto other = dyn_cast<arith::CmpIOp>(user);
            other && llvm::equal(other->getOperands(), comparison->getOperands()) &&
            other.getPredicate() == arith::invertPredicate(comparison.getPredicate()))
          facts.emplace_back(other, !is);
    if (comparison.getLhs().getType().isInteger(1) ||
        comparison.getPredicate() != (is ? arith::CmpIPredicate::eq : arith::CmpIPredicate::ne))
      return;
    if (std::optional<int64_t> constant = getConstantIntValue(comparison.getRhs()))
      facts.emplace_back(comparison.getLhs(), *constant);
  }
};

} // namespace

bool propagateConditions(func::FuncOp function) {
  ConditionPropagator propagator;
  ConditionPropagator::Scope scope(propagator.known);
  propagator.visit(function.front());
  return propagator.changed;
}

} // namespace eddy
