#include "dialects/ctl/Ops.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy::ctl {
namespace {

/// Gives the arguments of a partial made in plain sight straight to what it binds.
template <typename Op>
LogicalResult absorbPartial(Op op, PatternRewriter &rewriter) {
  PartialOp partial = op.getTarget() ? op.getTarget().template getDefiningOp<PartialOp>() : nullptr;
  if (!partial)
    return failure();
  auto arguments = llvm::to_vector(partial.getArguments());
  llvm::append_range(arguments, op.getArguments());
  rewriter.replaceOpWithNewOp<Op>(op, op->getResultTypes(), partial.getCalleeAttr(),
                                  partial.getTarget(), arguments);
  return success();
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

void addFailureIf(bool mayFail, Effects &effects) {
  if (mayFail)
    effects.emplace_back(MemoryEffects::Write::get());
}

bool maySelectNothing(Value selector, size_t count) {
  Attribute constant;
  matchPattern(selector, m_Constant(&constant));
  return !selector.getType().isInteger(1) && !selectedBy(constant, count);
}

} // namespace

std::optional<size_t> selectedBy(Attribute selector, size_t count) {
  auto constant = dyn_cast_if_present<IntegerAttr>(selector);
  if (!constant || constant.getValue().getZExtValue() >= count)
    return std::nullopt;
  return constant.getValue().getZExtValue();
}

void checkSelector(OpBuilder &builder, Location loc, Value selector, size_t count) {
  if (!maySelectNothing(selector, count))
    return;
  Value limit = arith::ConstantIntOp::create(builder, loc, static_cast<int64_t>(count), 64);
  Value inRange = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ult, selector, limit);
  CheckOp::create(builder, loc, inRange, kNoSuchChoice, selector);
}

void CaseOp::getEffects(Effects &effects) {
  addFailureIf(maySelectNothing(getSelector(), getNumRegions()), effects);
}

void SwitchOp::getEffects(Effects &effects) {
  addFailureIf(maySelectNothing(getSelector(), getChoices().size()), effects);
}

void ForOp::getEffects(Effects &effects) {
  addFailureIf(getConstantIntValue(getDelta()).value_or(0) == 0, effects);
}

LogicalResult SwitchOp::canonicalize(SwitchOp op, PatternRewriter &rewriter) {
  if (!op->use_empty())
    return failure();
  checkSelector(rewriter, op.getLoc(), op.getSelector(), op.getChoices().size());
  rewriter.eraseOp(op);
  return success();
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult PartialOp::canonicalize(PartialOp op, PatternRewriter &rewriter) {
  return absorbPartial(op, rewriter);
}

LogicalResult CallOp::canonicalize(CallOp op, PatternRewriter &rewriter) {
  return absorbPartial(op, rewriter);
}

OpFoldResult SwitchOp::fold(FoldAdaptor adaptor) {
  std::optional<size_t> choice = selectedBy(adaptor.getSelector(), getChoices().size());
  return choice ? getChoices()[*choice] : OpFoldResult();
}

} // namespace eddy::ctl
