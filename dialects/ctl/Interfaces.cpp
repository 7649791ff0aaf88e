// How control and values flow through the ops, in the terms of MLIR's own analyses.

#include "dialects/ctl/Ops.h"

using namespace mlir;

namespace eddy::ctl {

using Successors = SmallVectorImpl<RegionSuccessor>;

void CaseOp::getSuccessorRegions(RegionBranchPoint point, Successors &successors) {
  if (!point.isParent())
    successors.emplace_back(*this, getResults());
  else
    for (Region &arm : getArms())
      successors.emplace_back(&arm);
}

void CaseOp::getEntrySuccessorRegions(ArrayRef<Attribute> operands, Successors &successors) {
  if (std::optional<size_t> arm = selectedBy(operands.front(), getNumRegions()))
    successors.emplace_back(&getArms()[*arm]);
  else
    getSuccessorRegions(RegionBranchPoint::parent(), successors);
}

void ForOp::getSuccessorRegions(RegionBranchPoint, Successors &successors) {
  successors.append({{&getBody(), getRegionIterArgs()}, {*this, getResults()}});
}

OperandRange ForOp::getEntrySuccessorOperands(RegionSuccessor) { return getInits(); }

SmallVector<Region *> ForOp::getLoopRegions() { return {&getBody()}; }

std::optional<SmallVector<Value>> ForOp::getLoopInductionVars() {
  return SmallVector<Value>{getBody().getArgument(0)};
}

Block::BlockArgListType ForOp::getRegionIterArgs() { return getBody().getArguments().drop_front(); }

MutableOperandRange ContinueOp::getMutableSuccessorOperands(RegionSuccessor) {
  return getValuesMutable();
}

// The condition passes no values on, so those that it takes also go straight to what may follow it.
void WhileOp::getSuccessorRegions(RegionBranchPoint point, Successors &successors) {
  if (!point.isParent() &&
      point.getTerminatorPredecessorOrNull()->getParentRegion() == &getCondition())
    return successors.append({{&getBody()}, {*this, getResults().take_front(0)}});
  successors.append({{&getCondition(), getCondition().getArguments()},
                     {&getBody(), getBody().getArguments()},
                     {*this, getResults()}});
}

OperandRange WhileOp::getEntrySuccessorOperands(RegionSuccessor) { return getInits(); }

SmallVector<Region *> WhileOp::getLoopRegions() { return {&getCondition(), &getBody()}; }

Block::BlockArgListType WhileOp::getRegionIterArgs() { return getBody().getArguments(); }

MutableOperandRange YieldOp::getMutableSuccessorOperands(RegionSuccessor) {
  auto loop = dyn_cast<WhileOp>((*this)->getParentOp());
  bool isCondition = loop && (*this)->getParentRegion() == &loop.getCondition();
  return isCondition ? getValuesMutable().slice(0, 0) : getValuesMutable();
}

CallInterfaceCallable CallOp::getCallableForCallee() {
  if (Value partial = getTarget())
    return partial;
  return getCalleeAttr();
}

void CallOp::setCalleeFromCallable(CallInterfaceCallable callee) {
  getTargetMutable().clear();
  setCalleeAttr(cast_if_present<FlatSymbolRefAttr>(dyn_cast<SymbolRefAttr>(callee)));
  if (auto partial = dyn_cast<Value>(callee))
    getTargetMutable().assign(partial);
}

OperandRange CallOp::getArgOperands() { return getArguments(); }

MutableOperandRange CallOp::getArgOperandsMutable() { return getArgumentsMutable(); }

} // namespace eddy::ctl
