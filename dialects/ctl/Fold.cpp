#include "dialects/ctl/Ops.h"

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

} // namespace

std::optional<size_t> selectedBy(Attribute selector, size_t count) {
  auto constant = dyn_cast_if_present<IntegerAttr>(selector);
  if (!constant || constant.getValue().getZExtValue() >= count)
    return std::nullopt;
  return constant.getValue().getZExtValue();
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
