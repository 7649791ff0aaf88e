// What a scope knows about integers and booleans: their ranges, and which are equal.

#include "compiler/frontend/onnx/emit/Scope.h"

#include "dialects/analysis/Ranges.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy::importer {

Value Scope::simplest(Value value) {
  if (!value.getType().isInteger() || value.getDefiningOp<arith::ConstantOp>())
    return value;
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (Value equal = scope->equals.lookup(value))
      return simplest(equal);
  std::optional<APInt> known = rangeOf(value).getConstantValue();
  return known ? constant(IntegerAttr::get(value.getType(), *known)) : value;
}

ConstantIntRanges Scope::rangeOf(Value integer) const {
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (auto found = scope->ranges.find(integer); found != scope->ranges.end())
      return found->second;
  return evidentRange(integer);
}

void Scope::assumeRange(Value integer, const ConstantIntRanges &range) {
  auto isEmpty = [](const ConstantIntRanges &r) {
    return r.smin().sgt(r.smax()) || r.umin().ugt(r.umax());
  };
  // Facts contradict each other only in code that cannot run, and are then left out.
  ConstantIntRanges known = rangeOf(integer);
  ConstantIntRanges both = known.intersection(range);
  if (isEmpty(both))
    return;
  both = both.intersection(ConstantIntRanges::fromSigned(both.smin(), both.smax()))
             .intersection(ConstantIntRanges::fromUnsigned(both.umin(), both.umax()));
  if (!isEmpty(both) && !(both == known))
    ranges.insert_or_assign(integer, both);
}

void Scope::assume(Value condition, bool holds) {
  // A model may join any number of conditions, so this keeps its own stack.
  for (SmallVector<std::pair<Value, bool>> pending{{condition, holds}}; !pending.empty();) {
    auto [fact, isTrue] = pending.pop_back_val();
    if (simplest(fact).getDefiningOp<arith::ConstantOp>())
      continue;
    assumeRange(fact, ConstantIntRanges::constant(APInt(1, isTrue)));
    Operation *op = fact.getDefiningOp();
    if (isTrue ? isa_and_present<arith::AndIOp>(op) : isa_and_present<arith::OrIOp>(op))
      pending.append({{op->getOperand(1), isTrue}, {op->getOperand(0), isTrue}});
    else if (isa_and_present<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
      pending.emplace_back(op->getOperand(0), !isTrue);
    else if (auto compare = dyn_cast_if_present<arith::CmpIOp>(op))
      assumeComparison(compare, isTrue);
  }
}

void Scope::assumeComparison(arith::CmpIOp compare, bool holds) {
  using enum arith::CmpIPredicate;
  auto test = holds ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
  Value lhs = simplest(compare.getLhs());
  Value rhs = simplest(compare.getRhs());
  if (llvm::is_contained({sgt, sge, ugt, uge}, test))
    std::swap(lhs, rhs);
  if (test == eq)
    assumeEqual(lhs, rhs);
  else if (test != ne)
    assumeOrdered(lhs, rhs, llvm::is_contained({slt, sgt, ult, ugt}, test),
                  llvm::is_contained({slt, sle, sgt, sge}, test));
}

void Scope::assumeEqual(Value lhs, Value rhs) {
  assumeRange(lhs, rangeOf(rhs));
  assumeRange(rhs, rangeOf(lhs));
  if (lhs == rhs || rangeOf(lhs).getConstantValue() || rangeOf(rhs).getConstantValue())
    return;
  // The value from further out stands for both, so that it stays the same across a loop.
  for (Scope *scope = this; scope && rhs.getParentBlock() != scope->block.get();
       scope = scope->parent)
    if (lhs.getParentBlock() == scope->block.get()) {
      std::swap(lhs, rhs);
      break;
    }
  equals[rhs] = lhs;
}

void Scope::assumeOrdered(Value lesser, Value greater, bool strictly, bool isSigned) {
  ConstantIntRanges low = rangeOf(lesser);
  ConstantIntRanges high = rangeOf(greater);
  const APInt &least = isSigned ? low.smin() : low.umin();
  const APInt &most = isSigned ? high.smax() : high.umax();
  if (isSigned ? least.sge(most) : least.uge(most)) {
    if (least == most && !strictly)
      assumeEqual(lesser, greater);
    return;
  }
  uint64_t gap = strictly ? 1 : 0;
  assumeRange(lesser, ConstantIntRanges::range(least, most - gap, isSigned));
  assumeRange(greater, ConstantIntRanges::range(least + gap, most, isSigned));
}

} // namespace eddy::importer
