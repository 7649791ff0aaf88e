// What a scope knows about integers and booleans: their ranges, and which are equal.

#include "compiler/onnx/emit/Scope.h"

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
  if (APInt known; matchPattern(integer, m_ConstantInt(&known)))
    return ConstantIntRanges::constant(known);
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (auto found = scope->ranges.find(integer); found != scope->ranges.end())
      return found->second;
  return ConstantIntRanges::maxRange(integer.getType().getIntOrFloatBitWidth());
}

std::optional<ConstantIntRanges> Scope::inferRange(Operation *op) const {
  auto inference = dyn_cast<InferIntRangeInterface>(op);
  if (!inference || !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>))
    return std::nullopt;
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return IntegerValueRange(rangeOf(operand)); });
  std::optional<ConstantIntRanges> result;
  inference.inferResultRangesFromOptional(operands, [&](Value, const IntegerValueRange &range) {
    if (!range.isUninitialized())
      result = range.getValue();
  });
  return result;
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
  if (simplest(condition).getDefiningOp<arith::ConstantOp>())
    return;
  assumeRange(condition, ConstantIntRanges::constant(APInt(1, holds)));
  Operation *op = condition.getDefiningOp();
  if (holds ? isa_and_present<arith::AndIOp>(op) : isa_and_present<arith::OrIOp>(op)) {
    assume(op->getOperand(0), holds);
    assume(op->getOperand(1), holds);
  } else if (isa_and_present<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One())) {
    assume(op->getOperand(0), !holds);
  } else if (auto compare = dyn_cast_if_present<arith::CmpIOp>(op)) {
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
