#include "dialects/ctl/Ops.h"

#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace eddy::ctl {
namespace {

/// It runs before the ops inside are verified, and before MLIR's interfaces rely on the arguments.
template <typename Terminator>
LogicalResult verifyBody(Region &region, TypeRange arguments, TypeRange results) {
  Operation *op = region.getParentOp();
  if (failed(verifyTypes(op, "region argument", region.getArgumentTypes(), arguments)))
    return failure();
  Operation *last = region.front().empty() ? nullptr : &region.front().back();
  if (isa_and_present<FailOp>(last))
    return success();
  auto terminator = dyn_cast_if_present<Terminator>(last);
  if (!terminator)
    return op->emitOpError() << "needs regions that end in " << Terminator::getOperationName()
                             << " or ctl.fail";
  if (failed(last->getName().verifyInvariants(last)))
    return failure();
  return verifyTypes(terminator, "value", terminator.getValues().getTypes(), results);
}

LogicalResult verifyMessage(Operation *op, StringRef message, size_t values) {
  for (StringRef rest = message.split('{').second; !rest.empty(); rest = rest.split('{').second) {
    StringRef digits = rest.take_while(llvm::isDigit);
    if (rest.consume_front("{") || digits.empty())
      continue;
    if (!rest.drop_front(digits.size()).starts_with("}"))
      return op->emitOpError() << "does not close {" << digits;
    if (size_t position = 0; digits.getAsInteger(10, position) || position >= values)
      return op->emitOpError() << "has no value for {" << digits << "}";
  }
  return success();
}

/// The signature of the function or partial that `op` gives arguments to.
template <typename Op>
FailureOr<FunctionType> targetSignature(Op op, SymbolTableCollection &symbols) {
  if (static_cast<bool>(op.getTarget()) == static_cast<bool>(op.getCalleeAttr()))
    return op.emitOpError("needs either a function or a partial");
  if (op.getTarget())
    return op.getTarget().getType().getSignature();
  auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (!callee || callee.isExternal())
    return op.emitOpError() << "refers to " << op.getCalleeAttr() << ", which is not defined";
  return callee.getFunctionType();
}

} // namespace

LogicalResult verifyTypes(Operation *op, StringRef what, TypeRange found, TypeRange expected) {
  if (found.size() != expected.size())
    return op->emitOpError() << "has " << found.size() << " " << what << "s, but needs "
                             << expected.size();
  for (auto [position, has, needs] : llvm::enumerate(found, expected))
    if (has != needs)
      return op->emitOpError() << "has " << has << " as " << what << " " << position
                               << ", but needs " << needs;
  return success();
}

LogicalResult verifyChoiceCount(Operation *op, Value selector, size_t count) {
  if (selector.getType().isInteger(1) && count != 2)
    return op->emitOpError() << "has " << count << " choices, but a boolean selects one of 2";
  if (count == 0)
    return op->emitOpError("has nothing to select");
  return success();
}

LogicalResult CaseOp::verify() {
  for (Region &arm : getArms())
    if (failed(verifyBody<YieldOp>(arm, {}, getResultTypes())))
      return failure();
  return verifyChoiceCount(*this, getSelector(), getArms().size());
}

LogicalResult ForOp::verify() {
  SmallVector<Type> arguments{getStart().getType()};
  llvm::append_range(arguments, getResultTypes());
  return verifyBody<ContinueOp>(getBody(), arguments, getResultTypes());
}

LogicalResult WhileOp::verify() {
  Type boolean = IntegerType::get(getContext(), 1);
  if (failed(verifyBody<YieldOp>(getCondition(), getResultTypes(), boolean)))
    return failure();
  return verifyBody<YieldOp>(getBody(), getResultTypes(), getResultTypes());
}

LogicalResult FailOp::verify() { return verifyMessage(*this, getMessage(), getValues().size()); }

LogicalResult CheckOp::verify() { return verifyMessage(*this, getMessage(), getValues().size()); }

LogicalResult SwitchOp::verify() {
  SmallVector<Type> expected(getChoices().size(), getType());
  if (failed(verifyTypes(*this, "choice", getChoices().getTypes(), expected)))
    return failure();
  return verifyChoiceCount(*this, getSelector(), getChoices().size());
}

LogicalResult PartialOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<FunctionType> target = targetSignature(*this, symbols);
  if (failed(target))
    return failure();
  ArrayRef<Type> bound = target->getInputs().take_front(getArguments().size());
  if (failed(verifyTypes(*this, "argument", getArguments().getTypes(), bound)))
    return failure();
  auto rest = target->clone(target->getInputs().drop_front(bound.size()), target->getResults());
  return verifyTypes(*this, "result", getType(), PartialType::get(getContext(), rest));
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<FunctionType> target = targetSignature(*this, symbols);
  if (failed(target) ||
      failed(verifyTypes(*this, "argument", getArguments().getTypes(), target->getInputs())))
    return failure();
  return verifyTypes(*this, "result", getResultTypes(), target->getResults());
}

} // namespace eddy::ctl
