#include "dialects/plan/Arrows.h"

using namespace mlir;

namespace eddy::plan {
namespace {

using ctl::verifyTypes;

/// Adds the control arrows that lead forwards, and reports those that do not.
LogicalResult addControlArrows(ActorGraph &graph, MergeOp guard) {
  SmallVector<std::pair<size_t, size_t>> backward;
  for (size_t to : llvm::seq(graph.actors().size())) {
    Actor actor = graph.actors()[to];
    for (int64_t id : actor.getAfter()) {
      std::optional<size_t> from = graph.positionOf(id);
      if (!from && !(guard && std::cmp_equal(id, guard.getSwitchId())))
        return actor.emitOpError() << "waits for actor " << id << ", which is not beside it";
      if (from && *from >= to)
        backward.emplace_back(*from, to);
      else if (from)
        graph.addArrow(*from, to);
    }
    graph.close(to);
  }
  if (backward.empty())
    return success();
  auto [from, to] = backward.front();
  Actor awaited = graph.actors()[from];
  Actor waiting = graph.actors()[to];
  bool isCycle = from == to || graph.hasPath(to, from);
  return waiting.emitOpError() << "waits for actor " << awaited.getId()
                               << (isCycle ? ", which closes a cycle" : ", which is listed later");
}

LogicalResult verifyConnected(const ActorGraph &graph) {
  size_t last = graph.actors().size() - 1;
  for (size_t position : llvm::seq(last + 1)) {
    Actor actor = graph.actors()[position];
    if (!isa<EntranceOp>(actor) && graph.predecessors(position).empty() && actor.getAfter().empty())
      return actor.emitOpError("is not fed: no arrow leads to it");
    if (position != last && !graph.hasPath(position, last))
      return actor.emitOpError("has no path of arrows to the exit");
  }
  return success();
}

LogicalResult verifyConflictsOrdered(const ActorGraph &graph) {
  Conflicts conflicts(graph.actors());
  for (size_t second : llvm::seq(graph.actors().size()))
    for (size_t first : llvm::seq(second)) {
      StringRef reason = graph.hasPath(first, second) ? "" : conflicts.between(first, second);
      Actor earlier = graph.actors()[first];
      Actor later = graph.actors()[second];
      if (!reason.empty())
        return later.emitOpError()
               << "needs a control arrow from actor " << earlier.getId() << ": " << reason;
    }
  return success();
}

LogicalResult verifySideBySide(const ActorGraph &graph) {
  size_t leader = 0;
  for (size_t position : llvm::seq(graph.actors().size())) {
    auto kernel = dyn_cast<KernelOp>(*graph.actors()[position]);
    if (!kernel || !kernel.getBeside()) {
      leader = position;
      continue;
    }
    for (size_t other : llvm::seq(leader, position))
      if (!isa<KernelOp>(graph.actors()[other]) || graph.hasPath(other, position))
        return kernel.emitOpError("can only run beside kernel actors that it does not wait for");
  }
  return success();
}

LogicalResult verifyActors(Block &block, bool isScheduled, DenseSet<uint64_t> &ids) {
  for (Operation &op : block) {
    auto actor = dyn_cast<Actor>(op);
    auto merge = dyn_cast<MergeOp>(op);
    if (!actor)
      return op.emitOpError("is not an actor");
    if (!ids.insert(actor.getId()).second || (merge && !ids.insert(merge.getSwitchId()).second))
      return op.emitOpError("has the number of another actor");
    if (merge)
      for (Region &segment : merge.getSegments())
        if (failed(verifyActors(segment.front(), isScheduled, ids)))
          return failure();
  }
  ActorGraph graph(block);
  if (failed(addControlArrows(graph, dyn_cast<MergeOp>(block.getParentOp()))) ||
      failed(verifySideBySide(graph)))
    return failure();
  return failure(isScheduled &&
                 (failed(verifyConnected(graph)) || failed(verifyConflictsOrdered(graph))));
}

LogicalResult verifyLabels(FuncOp function) {
  DenseSet<uint64_t> labels;
  for (CallOp call : function.getOps<CallOp>())
    if (std::optional<uint64_t> label = call.getLabel();
        label && (*label == 0 || !labels.insert(*label).second))
      return call.emitOpError() << "has label " << *label << ", which is not its own to take";
  return success();
}

LogicalResult verifyCallee(Operation *op, SymbolTableCollection &symbols, FlatSymbolRefAttr name,
                           ValueRange arguments, TypeRange results) {
  auto callee = symbols.lookupNearestSymbolFrom<FuncOp>(op, name);
  if (!callee)
    return op->emitOpError() << "refers to " << name << ", which is not defined";
  FunctionType signature = callee.getSignature();
  if (failed(verifyTypes(op, "argument", arguments.getTypes(), signature.getInputs())))
    return failure();
  return verifyTypes(op, "result", results, signature.getResults());
}

} // namespace

LogicalResult FuncOp::verifyRegions() {
  auto entrance = dyn_cast<EntranceOp>(getBody().front().front());
  if (!entrance)
    return emitOpError("must start with an entrance");
  DenseSet<uint64_t> ids;
  return failure(failed(verifyTypes(entrance, "argument", entrance.getResultTypes(),
                                    getSignature().getInputs())) ||
                 failed(verifyActors(getBody().front(), getScheduled(), ids)) ||
                 failed(verifyLabels(*this)));
}

LogicalResult ExitOp::verify() {
  if (getUnreachable())
    return verifyTypes(*this, "result", getValues().getTypes(), {});
  Operation *parent = (*this)->getParentOp();
  auto function = dyn_cast<FuncOp>(parent);
  return verifyTypes(*this, "result", getValues().getTypes(),
                     function ? TypeRange(function.getSignature().getResults())
                              : TypeRange(parent->getResultTypes()));
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifyTypes(*this, "input", getInputs().getTypes(), getBody().getArgumentTypes())))
    return failure();
  auto yield = dyn_cast<YieldOp>(getBody().front().back());
  if (!yield)
    return emitOpError("must end in plan.yield");
  return verifyTypes(yield, "output", yield.getValues().getTypes(), getResultTypes());
}

LogicalResult GatherOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyCallee(*this, symbols, getCalleeAttr(), getArguments(),
                      getType().getSignature().getResults());
}

LogicalResult SwitchOp::verify() {
  if (!llvm::all_of(getChoices(), [](Value choice) { return choice.getDefiningOp<GatherOp>(); }))
    return emitOpError("can only choose between gather actors");
  SmallVector<Type> expected(getChoices().size(), getType());
  if (failed(verifyTypes(*this, "choice", getChoices().getTypes(), expected)))
    return failure();
  return ctl::verifyChoiceCount(*this, getSelector(), getChoices().size());
}

LogicalResult CallOp::verify() {
  if (!isa<FuncOp>((*this)->getParentOp()))
    return emitOpError("cannot be in a guarded segment");
  auto exit = dyn_cast_if_present<ExitOp>((*this)->getNextNode());
  if (!getLabel() && !(exit && llvm::equal(exit.getValues(), getResults())))
    return emitOpError("has no label, but is not a tail call");
  if (getCallee())
    return success();
  SwitchOp choice = switchOf(*this);
  if (!choice)
    return emitOpError("needs a function or the result of a switch actor");
  return verifyTypes(*this, "result", getResultTypes(),
                     choice.getType().getSignature().getResults());
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getCallee())
    return success();
  return verifyCallee(*this, symbols, getCalleeAttr(), getArguments(), getResultTypes());
}

LogicalResult StackOp::verify() {
  auto call = dyn_cast_if_present<CallOp>((*this)->getPrevNode());
  if (!call || call.getLabel() != getLabel())
    return emitOpError() << "has label " << getLabel() << ", but does not follow that call";
  Block *block = call->getBlock();
  for (Operation &earlier : llvm::make_range(block->begin(), call->getIterator()))
    for (Operation *user : earlier.getUsers())
      if (Operation *actor = block->findAncestorOpInBlock(*user);
          actor && (*this)->isBeforeInBlock(actor))
        return emitOpError("must keep every value that is live across its call");
  return success();
}

LogicalResult MergeOp::verify() {
  return ctl::verifyChoiceCount(*this, getSelector(), getSegments().size());
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernel());
  if (!kernel)
    return emitOpError() << "refers to " << getKernel() << ", which is not defined";
  if (kernel.getNumArguments() != getArguments().size() + 1)
    return emitOpError() << "gives " << getArguments().size() + 1
                         << " values to a kernel that takes " << kernel.getNumArguments();
  return success();
}

} // namespace eddy::plan
