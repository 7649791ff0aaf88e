#include "dialects/plan/Arrows.h"
#include "dialects/plan/Conflicts.h"
#include "dialects/plan/Forks.h"

using namespace mlir;

namespace eddy::plan {
namespace {

using ctl::verifyTypes;

LogicalResult verifyControlArrows(const ActorGraph &graph, MergeOp guard) {
  for (size_t to : llvm::seq(graph.size()))
    for (int64_t id : graph[to].getAfter()) {
      std::optional<size_t> from = graph.positionOf(id);
      if (!from && !(guard && std::cmp_equal(id, guard.getSwitchId())))
        return graph[to].emitOpError() << "waits for actor " << id << ", which is not beside it";
      if (from >= to)
        return graph[to].emitOpError()
               << "waits for actor " << id << ", which is not listed earlier";
    }
  return success();
}

LogicalResult verifyConnected(const ActorGraph &graph) {
  DenseSet<size_t> awaited;
  for (size_t position : llvm::seq(graph.size()))
    awaited.insert_range(graph.predecessors(position));
  for (size_t position : llvm::seq(graph.size())) {
    Actor actor = graph[position];
    if (!isa<EntranceOp>(actor) && graph.predecessors(position).empty() && actor.getAfter().empty())
      return actor.emitOpError("is not fed: no arrow leads to it");
    if (!isa<ExitOp>(actor) && !awaited.contains(position))
      return actor.emitOpError("has no path of arrows to the exit");
  }
  return success();
}

LogicalResult verifyConflictsOrdered(ActorGraph &graph) {
  std::vector<Footprint> footprints = footprintsOf(graph.actors());
  for (const Conflicts &conflicts :
       {findRequiredOrder(footprints, graph.actors()), findArenaReuses(footprints)})
    for (auto [first, second, reason] : conflicts)
      if (!graph.hasPath(first, second))
        return graph[second].emitOpError()
               << "needs a control arrow from actor " << graph[first].getId() << ": " << reason;
  return success();
}

LogicalResult verifyFork(const ActorGraph &graph, const Unit &unit) {
  for (size_t member : unit) {
    auto actor = dyn_cast<KernelOp>(*graph[member]);
    if (!actor || !canFork(actor))
      return graph[member].emitOpError("cannot be part of a fork");
    if (member != unit.front() && actor.getBeside() != graph[unit.front()].getId())
      return actor.emitOpError("must be listed right after the actors that it runs beside");
    if (llvm::any_of(graph.predecessors(member), [&](size_t from) { return from >= unit.front(); }))
      return actor.emitOpError("waits for an actor that it runs beside");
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
  if (failed(verifyControlArrows(graph, dyn_cast<MergeOp>(block.getParentOp()))))
    return failure();
  graph.addStatedArrows();
  for (const Unit &unit : unitsOf(graph.actors()))
    if (unit.size() > 1 && failed(verifyFork(graph, unit)))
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

LogicalResult ForkOp::verify() {
  if (getCosts().size() != getTasks().size())
    return emitOpError("needs one cost for each task");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernel());
  if (!kernel)
    return emitOpError() << "refers to " << getKernel() << ", which is not defined";
  size_t given = getDestinations().size() + getArguments().size();
  if (kernel.getNumArguments() != given)
    return emitOpError() << "gives " << given << " values to a kernel that takes "
                         << kernel.getNumArguments();
  return success();
}

} // namespace eddy::plan
