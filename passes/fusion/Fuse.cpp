#include "dialects/analysis/IterationSpace.h"
#include "dialects/analysis/Siblings.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_FUSEPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Larger bodies gain nothing more from fusion, spill registers and are slow to compile.
constexpr size_t kLargestBody = 256;
/// A map this cheap, reads included, is worth computing a few times rather than storing.
constexpr int64_t kCheapCost = 3;
constexpr double kCheapRepeats = 2;

/// The op in the block of `producer` that holds `read`, unless a branch or a loop lies between.
Operation *readerOf(Operation *read, Operation *producer) {
  std::optional<IterationSpace> space = IterationSpace::around(read);
  Operation *reader = space ? space->op() : read;
  for (Operation *parent = read; parent != reader; parent = parent->getParentOp())
    if (isa<LoopLikeOpInterface>(parent))
      return nullptr;
  return reader->getBlock() == producer->getBlock() ? reader : nullptr;
}

/// The in-place updates of tensors. They are looked up once, as a tensor may have many readers.
class Updates {
public:
  /// Reading a tensor after its update would force that update to copy it.
  bool allowMove(Operation *producer, Operation *reader) {
    auto liesBetween = [&](Operation *update) {
      return update->getBlock() == producer->getBlock() && producer->isBeforeInBlock(update) &&
             !reader->isBeforeInBlock(update);
    };
    auto check = [&](nn::ExtractOp read) {
      Value tensor = underlyingTensor(read.getSource());
      auto [entry, isNew] = byTensor.try_emplace(tensor);
      if (isNew && !tensor.getDefiningOp<arith::ConstantOp>())
        collect(tensor, entry->second);
      return WalkResult(success(llvm::none_of(entry->second, liesBetween)));
    };
    return !producer->walk(check).wasInterrupted();
  }

  void erase(Operation *producer) {
    byTensor.erase(producer->getResult(0));
    producer->erase();
  }

private:
  static void collect(Value tensor, SmallVector<Operation *> &updates) {
    for (SmallVector<Value> aliases{tensor}; !aliases.empty();)
      for (Operation *user : aliases.pop_back_val().getUsers()) {
        if (isa<nn::ViewOp, nn::ReshapeOp>(user))
          aliases.push_back(user->getResult(0));
        else if (isa<nn::ScatterOp, nn::GrowOp>(user))
          updates.push_back(user);
      }
  }

  DenseMap<Value, SmallVector<Operation *>> byTensor;
};

/// Leaves one read of each element that a body reads several times.
void mergeEqualReads(Value tensor) {
  SmallVector<std::pair<Operation *, nn::Polynomials>, 2> kept;
  for (Operation *user : llvm::make_early_inc_range(tensor.getUsers())) {
    auto read = dyn_cast<nn::ExtractOp>(user);
    std::optional<IterationSpace> space = IterationSpace::around(user);
    if (!read || !space)
      continue;
    nn::Polynomials at = space->polynomialsOf(read.getIndices());
    auto *same = llvm::find_if(kept, [&](const auto &other) {
      return other.first->getBlock() == user->getBlock() && other.second == at;
    });
    if (same == kept.end()) {
      kept.emplace_back(user, at);
      continue;
    }
    Operation *later = user->isBeforeInBlock(same->first) ? std::exchange(same->first, user) : user;
    later->replaceAllUsesWith(same->first);
    later->erase();
  }
}

void inlineAt(nn::MapOp map, nn::ExtractOp read) {
  OpBuilder builder(read);
  read.replaceAllUsesWith(cloneBody(builder, map.getBody(), read.getIndices()));
  read.erase();
}

/// A product whose operand is read many times needs that operand in memory.
bool feedsMatrixProduct(nn::ExtractOp read) {
  std::optional<IterationSpace> space = IterationSpace::around(read);
  if (!space || !space->asProduct())
    return false;
  return llvm::any_of(space->reads(), [&](nn::ExtractOp operand) {
    std::optional<nn::StridedAccess> access = space->accessOf(operand);
    return access && llvm::is_contained(access->strides, 0);
  });
}

bool isCheap(const IterationSpace &map) { return map.cost() <= kCheapCost; }

/// Whether storing the map would cost a pass over memory that an epilogue does not save.
bool isWorthRepeating(const IterationSpace &map) {
  return isCheap(map) && llvm::none_of(map.reads(), [&](nn::ExtractOp read) {
           Value source = read.getSource();
           return source.hasOneUse() && source.getDefiningOp() &&
                  nn::productOf(nn::sizesOf(source)) == nn::productOf(map.extents);
         });
}

bool shouldInlineEverywhere(nn::MapOp map, Updates &updates) {
  double runs = 0;
  nn::ReduceOp lastReduction;
  for (Operation *user : map->getUsers()) {
    auto read = dyn_cast<nn::ExtractOp>(user);
    Operation *reader = read ? readerOf(read, map) : nullptr;
    if (!reader || feedsMatrixProduct(read) || !updates.allowMove(map, reader))
      return false;
    std::optional<IterationSpace> space = IterationSpace::around(read);
    if (space &&
        space->body().getOperations().size() + map.getBody().front().getOperations().size() >
            kLargestBody)
      return false;
    // Siblings become one kernel, which computes what they have in common once.
    auto reduction = dyn_cast<nn::ReduceOp>(reader);
    if (!reduction || !lastReduction || !areSiblings(lastReduction, reduction))
      runs += space ? space->estimateRuns() : 1;
    lastReduction = reduction ? reduction : lastReduction;
  }
  IterationSpace own(map);
  return runs <= own.estimateRuns() * (isWorthRepeating(own) ? kCheapRepeats : 1);
}

bool inlineIntoReaders(nn::MapOp map, Updates &updates) {
  mergeEqualReads(map);
  IterationSpace space(map);
  bool isFree = space.reads().empty() && isCheap(space);
  if (!isFree && !shouldInlineEverywhere(map, updates))
    return false;
  for (Operation *user : llvm::make_early_inc_range(map->getUsers()))
    if (auto read = dyn_cast<nn::ExtractOp>(user); read && !feedsMatrixProduct(read))
      inlineAt(map, read);
  if (!map->use_empty())
    return false;
  updates.erase(map);
  return true;
}

/// For each axis of the reduction that `read` reads, the axis of `map` that runs over it.
std::optional<SmallVector<unsigned>> matchAxes(const IterationSpace &map, nn::ExtractOp read) {
  if (read.getIndices().size() != map.extents.size())
    return std::nullopt;
  nn::Polynomials indices = map.polynomialsOf(map.indices());
  SmallVector<unsigned> axes;
  for (auto [index, size] :
       llvm::zip_equal(map.polynomialsOf(read.getIndices()), nn::sizesOf(read.getSource()))) {
    unsigned axis = llvm::find(indices, index) - indices.begin();
    if (axis == indices.size() || map.extents[axis] != size || llvm::is_contained(axes, axis))
      return std::nullopt;
    axes.push_back(axis);
  }
  // The innermost axis was chosen for the reduction's vector code.
  if (!axes.empty() && axes.back() + 1 != axes.size())
    return std::nullopt;
  return axes;
}

void replaceByEpilogue(nn::MapOp map, nn::ExtractOp read, ArrayRef<unsigned> axes,
                       Updates &updates) {
  auto reduce = read.getSource().getDefiningOp<nn::ReduceOp>();
  OpBuilder builder(map);
  auto inOldOrder = [&](ValueRange arguments) {
    auto old = llvm::map_to_vector(axes, [&](unsigned axis) { return arguments[axis]; });
    return concatenated(old, arguments.drop_front(axes.size()));
  };
  nn::ReduceOp fused = nn::createReduce(
      builder, reduce.getLoc(), reduce.getCombiner(), nn::createDims(builder, map.getLoc(), map),
      reduce.getExtents(), reduce.getCombinedType(), [&](ValueRange indices) {
        return spliceBody(builder, reduce.getBody(), inOldOrder(indices));
      });
  nn::addEpilogue(builder, fused, [&](ValueRange arguments) {
    read.replaceAllUsesWith(reduce.getEpilogue().empty()
                                ? arguments.back()
                                : spliceBody(builder, reduce.getEpilogue(), inOldOrder(arguments)));
    read.erase();
    return spliceBody(builder, map.getBody(), arguments.drop_back());
  });
  map.replaceAllUsesWith(nn::createCast(builder, map.getLoc(), fused, map.getType()));
  updates.erase(map);
  updates.erase(reduce);
}

bool makeEpilogue(nn::MapOp map, Updates &updates) {
  IterationSpace space(map);
  SmallVector<nn::ExtractOp> reads = space.reads();
  for (nn::ExtractOp read : llvm::reverse(reads)) {
    auto reduce = read.getSource().getDefiningOp<nn::ReduceOp>();
    if (!reduce || !reduce->hasOneUse() || reduce->getBlock() != map->getBlock() ||
        !updates.allowMove(reduce, map) ||
        (!reduce.getEpilogue().empty() &&
         reduce.getEpilogue().front().getOperations().size() > kLargestBody / 2))
      continue;
    // As an epilogue, the map would make one sibling wait for the other.
    if (llvm::any_of(reads, [&](nn::ExtractOp other) {
          auto sibling = other.getSource().getDefiningOp<nn::ReduceOp>();
          return sibling && areSiblings(sibling, reduce);
        }))
      continue;
    if (std::optional<SmallVector<unsigned>> axes = matchAxes(space, read)) {
      replaceByEpilogue(map, read, *axes, updates);
      return true;
    }
  }
  return false;
}

struct Fuse : impl::FusePassBase<Fuse> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Updates updates;
    // Going backwards copies each body once, and sees the final readers of each map.
    SmallVector<Operation *> maps = collectOps<nn::MapOp>(module);
    for (Operation *map : llvm::reverse(maps))
      inlined += inlineIntoReaders(cast<nn::MapOp>(map), updates);
    simplify(module);
    updates = {};
    for (Operation *map : collectOps<nn::MapOp>(module))
      epilogues += makeEpilogue(cast<nn::MapOp>(map), updates);
  }
};

} // namespace
} // namespace eddy
