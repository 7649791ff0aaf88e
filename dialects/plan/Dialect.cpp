#include "dialects/plan/Ops.h"

#include "dialects/support/Inlining.h"

#include "dialects/plan/Dialect.cpp.inc"
#include "dialects/plan/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/plan/Ops.cpp.inc"

using namespace mlir;

namespace eddy::plan {

void PlanDialect::initialize() {
  addInterfaces<InlinesAnywhere>();
  addOperations<
#define GET_OP_LIST
#include "dialects/plan/Ops.cpp.inc"
      >();
}

SwitchOp switchOf(CallOp call) {
  if (call.getCallee() || call.getArguments().size() != 1)
    return {};
  return call.getArguments()[0].getDefiningOp<SwitchOp>();
}

SmallVector<Callee> calleesOf(CallOp call) {
  if (call.getCallee())
    return {{call.getCalleeAttr(), call.getArguments()}};
  return llvm::map_to_vector(switchOf(call).getChoices(), [](Value choice) {
    auto gather = choice.getDefiningOp<GatherOp>();
    return Callee{gather.getCalleeAttr(), gather.getArguments()};
  });
}

StackOp stackOf(CallOp call) { return dyn_cast_if_present<StackOp>(call->getNextNode()); }

} // namespace eddy::plan
