#include "passes/fusion/InPlaceUpdates.h"

#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"
#include "passes/support/Rewriting.h"

#include <mlir/Analysis/SliceAnalysis.h>

using namespace mlir;

namespace eddy {
namespace {

/// The uses of `value` and of its views and reshapes, but for those that only need its sizes.
SmallVector<OpOperand *> usesOfMemory(Value value) {
  SmallVector<OpOperand *> uses;
  for (SmallVector<Value> aliases{value}; !aliases.empty();)
    for (OpOperand &use : aliases.pop_back_val().getUses()) {
      if (isa<nn::ViewOp, nn::ReshapeOp>(use.getOwner()))
        aliases.push_back(use.getOwner()->getResult(0));
      else if (!isa<nn::DimOp>(use.getOwner()))
        uses.push_back(&use);
    }
  return uses;
}

bool overwrites(Operation *op) { return isa<nn::ScatterOp>(op) && !op->hasAttr(plan::kAppends); }

/// Whether a scatter takes the tensor, in this trip or after a loop has carried it round.
bool reachesScatter(Value tensor) {
  llvm::SetVector<Value> forms(llvm::from_range, ArrayRef(tensor));
  for (size_t next = 0; next < forms.size(); ++next)
    for (OpOperand *use : usesOfMemory(forms[next])) {
      Operation *user = use->getOwner();
      if (overwrites(user))
        return true;
      if (!isa<ctl::YieldOp>(user))
        continue;
      if (auto branch = dyn_cast<ctl::CaseOp>(user->getParentOp()))
        forms.insert(branch.getResult(use->getOperandNumber()));
      else if (auto loop = dyn_cast<ctl::WhileOp>(user->getParentOp()))
        forms.insert(loop.getBody().getArgument(use->getOperandNumber()));
    }
  return false;
}

/// False if a part with these sizes is known to be no smaller than `tensor`.
bool mayBeSmaller(ArrayRef<nn::Polynomial> sizes, Value tensor) {
  nn::Polynomial part = nn::productOf(sizes), whole = nn::productOf(nn::sizesOf(tensor));
  if (part.asConstant() && whole.asConstant())
    return *part.asConstant() < *whole.asConstant();
  return part != whole;
}

/// The ops of its iteration space that compute `read`, in order. Empty if they cannot run without
/// the rest.
SetVector<Operation *> opsBehind(nn::ExtractOp read, const IterationSpace &space) {
  BackwardSliceOptions options([&](Operation *op) { return op->getBlock() == &space.body(); });
  options.inclusive = options.omitBlockArguments = true;
  SetVector<Operation *> ops;
  auto needsNest = [](Operation *op) { return op->getNumRegions() > 0 || isa<nn::LoadOp>(op); };
  if (failed(getBackwardSlice(read.getOperation(), &ops, options)) || llvm::any_of(ops, needsNest))
    return {};
  return ops;
}

/// Has the elements that an iteration space reads copied out just ahead of `position`.
void copyOut(nn::ExtractOp read, Operation *position) {
  std::optional<IterationSpace> space = IterationSpace::around(read);
  if (!space || space->op()->getBlock() != position->getBlock() ||
      read->getParentRegion() != &space->op()->getRegion(0))
    return;
  SetVector<Operation *> ops = opsBehind(read, *space);
  // An axis that may be empty stays, as the read is known to be in range only if it runs.
  auto axes = llvm::filter_to_vector(llvm::seq(space->extents.size()), [&](size_t axis) {
    return space->extents[axis].asConstant().value_or(0) < 1 ||
           llvm::any_of(
               space->indices()[axis].getUsers(),
               [&](Operation *user) { return ops.contains(user); });
  });
  auto alongAxes = [&](const auto &items) {
    return llvm::map_to_vector(axes, [&](size_t axis) { return items[axis]; });
  };
  if (ops.empty() || !mayBeSmaller(alongAxes(space->extents), read.getSource()))
    return;

  OpBuilder builder(position);
  auto indices = llvm::to_vector_of<Value>(alongAxes(space->indices()));
  Value copy = nn::createMap(builder, read.getLoc(), alongAxes(space->createExtents(builder)),
                             read.getType(), [&](ValueRange newIndices) {
                               IRMapping mapping;
                               mapping.map(indices, newIndices);
                               for (Operation *op : ops)
                                 builder.clone(*op, mapping);
                               return mapping.lookup(read.getResult());
                             });
  builder.setInsertionPoint(read);
  read.replaceAllUsesWith(nn::createExtract(builder, read.getLoc(), copy, indices));
  read.erase();
}

/// The ops from `update` on in its block that use the old value, or hold an op that does.
SmallVector<std::pair<Operation *, Operation *>> laterUsers(Operation *update) {
  SmallVector<std::pair<Operation *, Operation *>> users;
  for (OpOperand *use : usesOfMemory(underlyingTensor(update->getOperand(0)))) {
    Operation *outer = update->getBlock()->findAncestorOpInBlock(*use->getOwner());
    if (outer && use->getOwner() != update && !outer->isBeforeInBlock(update))
      users.emplace_back(use->getOwner(), outer);
  }
  return users;
}

/// Moves `update`, and what depends on it, past the users of the old value that do not.
void postpone(Operation *update) {
  SmallPtrSet<Operation *, 4> waiting(llvm::from_range,
                                      llvm::make_second_range(laterUsers(update)));
  waiting.erase(update);
  SetVector<Operation *> dependent(llvm::from_range, ArrayRef(update));
  auto usesUpdate = [&](Operation *inner) {
    return WalkResult(success(llvm::none_of(inner->getOperands(), [&](Value operand) {
      return dependent.contains(operand.getDefiningOp());
    })));
  };
  Operation *last = nullptr;
  size_t passed = 0;
  for (Operation *op = update->getNextNode(); !waiting.empty() && op->getNextNode();
       op = op->getNextNode()) {
    bool usesOld = waiting.erase(op);
    if (op->walk(usesUpdate).wasInterrupted()) {
      // Later ops may rely on a check, so it stays ahead of them.
      if (!isMemoryEffectFree(op) && !isa<nn::GrowOp, nn::EmptyOp>(op))
        break;
      dependent.insert(op);
    } else if (usesOld) {
      last = op;
      passed = dependent.size();
    }
  }
  for (Operation *op : llvm::reverse(dependent.getArrayRef().take_front(passed)))
    op->moveAfter(last);
}

} // namespace

bool mayRepeat(Operation *op) {
  return op->getParentOfType<ctl::WhileOp>() || op->getParentOfType<ctl::ForOp>() ||
         op->getParentOfType<func::FuncOp>().isPrivate() ||
         op->getParentOfType<ModuleOp>()->hasAttr(ctl::kStates);
}

bool blocksScatter(nn::ViewOp view) {
  Value tensor = underlyingTensor(view);
  // A view that is itself scattered into takes the place of its source.
  return mayRepeat(view) && !nn::constantOf(tensor) && mayBeSmaller(nn::sizesOf(view), tensor) &&
         reachesScatter(tensor) && !reachesScatter(view);
}

void readBeforeUpdates(ModuleOp module) {
  SmallVector<Operation *> updates =
      collectOps<nn::ScatterOp, nn::GrowOp, nn::SequenceInsertOp, nn::SequenceEraseOp>(module);
  for (Operation *update : llvm::reverse(updates)) {
    if (!mayRepeat(update) ||
        underlyingTensor(update->getOperand(0)).getDefiningOp<arith::ConstantOp>())
      continue;
    // Appending goes on in place beside other readers, unless the tensor has been cut short.
    bool appends = update->hasAttr(plan::kAppends);
    for (auto [user, outer] : laterUsers(update))
      if (auto read = dyn_cast<nn::ExtractOp>(user);
          read && (!appends || outer->hasAttr(plan::kAppends)))
        copyOut(read, outer);
    postpone(update);
  }
}

} // namespace eddy
