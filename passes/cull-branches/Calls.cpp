#include "dialects/analysis/CallGroups.h"
#include "passes/cull-branches/Cull.h"
#include "passes/support/Rewriting.h"

#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/InliningUtils.h>

using namespace mlir;

namespace eddy {
namespace {

/// The constant that every reference passes at `position`, apart from those that pass it on.
TypedAttr agreedArgument(ArrayRef<Operation *> references, BlockArgument parameter) {
  TypedAttr agreed;
  for (Operation *reference : references) {
    if (parameter.getArgNumber() >= reference->getNumOperands())
      return {};
    Value argument = reference->getOperand(parameter.getArgNumber());
    TypedAttr constant;
    if (argument == parameter)
      continue;
    if (!matchPattern(argument, m_Constant(&constant)) || (agreed && agreed != constant))
      return {};
    agreed = constant;
  }
  return agreed;
}

bool propagateArguments(func::FuncOp function, ArrayRef<Operation *> references) {
  bool changed = false;
  OpBuilder builder(function.getBody());
  for (BlockArgument parameter : function.getArguments())
    if (TypedAttr constant = agreedArgument(references, parameter);
        constant && !parameter.use_empty()) {
      parameter.replaceAllUsesWith(arith::ConstantOp::create(builder, function.getLoc(), constant));
      changed = true;
    }
  return changed;
}

} // namespace

bool simplifyCalls(ModuleOp module) {
  CallGroups groups(module);
  bool changed = groups.eraseUnreachable();
  DenseMap<Operation *, SmallVector<Operation *>> references;
  for (Operation *op : collectOps<ctl::CallOp, ctl::PartialOp>(module))
    if (auto callee = op->getAttrOfType<FlatSymbolRefAttr>("callee"))
      references[groups.lookup(callee)].push_back(op);

  InlinerInterface inliner(module.getContext());
  for (func::FuncOp function : functionsOf(module)) {
    if (function.isPublic())
      continue;
    ArrayRef<Operation *> uses = references[function];
    auto call = uses.size() == 1 ? dyn_cast<CallOpInterface>(uses[0]) : nullptr;
    if (!call || failed(inlineBody(inliner, call, function, /*keepsCallee=*/false))) {
      changed |= propagateArguments(function, uses);
      continue;
    }
    function.erase();
    changed = true;
  }
  return changed;
}

} // namespace eddy
