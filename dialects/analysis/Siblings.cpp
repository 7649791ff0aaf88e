#include "dialects/analysis/Siblings.h"

#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"

using namespace mlir;

namespace eddy {
namespace {

/// Siblings are at most this many ops apart, which keeps the search linear.
constexpr size_t kFurthest = 64;
/// More accumulators than this would leave their registers.
constexpr size_t kMostSiblings = 4;

bool haveReadInCommon(const IterationSpace &one, const IterationSpace &other) {
  for (nn::ExtractOp read : one.reads())
    for (nn::ExtractOp otherRead : other.reads()) {
      if (read.getSource() != otherRead.getSource() || nn::constantOf(read.getSource()))
        continue;
      std::optional<nn::StridedAccess> access = one.accessOf(read);
      std::optional<nn::StridedAccess> otherAccess = other.accessOf(otherRead);
      if (access && otherAccess && access->offset == otherAccess->offset &&
          access->strides == otherAccess->strides && !llvm::is_contained(access->strides, 0))
        return true;
    }
  return false;
}

bool usesAny(Operation *op, const SetVector<Operation *> &producers) {
  return op
      ->walk([&](Operation *inner) {
        return WalkResult(failure(llvm::any_of(inner->getOperands(), [&](Value operand) {
          return producers.contains(operand.getDefiningOp());
        })));
      })
      .wasInterrupted();
}

/// The ops that must move past `later` for the neighbours `earlier` to join it, if they can.
std::optional<SmallVector<Operation *>> opsInTheWay(ArrayRef<Operation *> earlier,
                                                    Operation *later) {
  SetVector<Operation *> moved(llvm::from_range, earlier);
  size_t distance = 0;
  for (Operation *op = earlier.back()->getNextNode(); op != later; op = op->getNextNode()) {
    // A read that moved past an update in place would force that update to copy.
    bool mayUpdate = !isa<nn::MapOp, nn::ReduceOp>(op) &&
                     (op->getNumRegions() > 0 || isa<nn::GrowOp, CallOpInterface>(op));
    if (++distance > kFurthest || mayUpdate)
      return std::nullopt;
    if (usesAny(op, moved) && (moved.insert(op), !isMemoryEffectFree(op)))
      return std::nullopt;
  }
  if (usesAny(later, moved))
    return std::nullopt;
  return SmallVector<Operation *>(moved.getArrayRef().drop_front(earlier.size()));
}

bool haveSameLoops(nn::ReduceOp one, nn::ReduceOp other) {
  if (one.getType().getShape() != other.getType().getShape() ||
      one.getExtents() != other.getExtents() || one.getSizes() != other.getSizes())
    return false;
  IterationSpace space(one), otherSpace(other);
  return !space.asProduct() && !otherSpace.asProduct() && haveReadInCommon(space, otherSpace);
}

} // namespace

bool areSiblings(nn::ReduceOp one, nn::ReduceOp other) {
  if (one == other || one->getBlock() != other->getBlock() || !haveSameLoops(one, other))
    return false;
  if (other->isBeforeInBlock(one))
    std::swap(one, other);
  return opsInTheWay(one.getOperation(), other).has_value();
}

SmallVector<SmallVector<Operation *>> gatherSiblings(Block &block) {
  SmallVector<SmallVector<Operation *>> sets;
  for (nn::ReduceOp reduce : llvm::to_vector(block.getOps<nn::ReduceOp>())) {
    auto joins = [&](SmallVector<Operation *> &set) {
      if (set.size() == kMostSiblings || !set.back()->isBeforeInBlock(reduce) ||
          !haveSameLoops(cast<nn::ReduceOp>(set.back()), reduce))
        return false;
      std::optional<SmallVector<Operation *>> inTheWay = opsInTheWay(set, reduce);
      if (!inTheWay)
        return false;
      for (Operation *op : llvm::reverse(*inTheWay))
        op->moveAfter(reduce);
      for (Operation *sibling : set)
        sibling->moveBefore(reduce);
      set.push_back(reduce);
      return true;
    };
    if (llvm::none_of(llvm::reverse(MutableArrayRef(sets).take_back(kMostSiblings)), joins))
      sets.push_back({reduce});
  }
  return sets;
}

} // namespace eddy
