#include "dialects/analysis/Ranges.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {

ConstantIntRanges evidentRange(Value integer) {
  if (APInt known; matchPattern(integer, m_ConstantInt(&known)))
    return ConstantIntRanges::constant(known);
  return ConstantIntRanges::maxRange(integer.getType().getIntOrFloatBitWidth());
}

std::optional<ConstantIntRanges> inferRange(Operation *op,
                                            function_ref<ConstantIntRanges(Value)> rangeOf) {
  auto inference = dyn_cast<InferIntRangeInterface>(op);
  if (!inference || !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>))
    return std::nullopt;
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return IntegerValueRange(rangeOf(operand)); });
  std::optional<ConstantIntRanges> found;
  inference.inferResultRangesFromOptional(operands, [&](Value result, const auto &range) {
    if (result == op->getResult(0) && !range.isUninitialized())
      found = range.getValue();
  });
  return found;
}

} // namespace eddy
