#include "dialects/kernel/Elements.h"
#include "dialects/nn/Constants.h"
#include "passes/fusion/Panels.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

#include <map>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/support/Passes.h.inc"

namespace {

void replaceRead(ImplicitLocOpBuilder &builder, nn::ExtractOp read, Value element) {
  // A factor must be one conversion away from its read.
  Operation *replaced =
      read->hasOneUse() && isa<arith::SIToFPOp>(*read->user_begin()) ? *read->user_begin() : read;
  replaced->getResult(0).replaceAllUsesWith(convertScalarToDtype(
      builder, read.getLoc(), element, replaced->getResult(0).getType(), /*isUnsignedCast=*/false));
  if (replaced != read)
    replaced->erase();
  read.erase();
}

/// Has a product read a 16-bit copy of its unsigned bytes.
void widenUnsignedFactor(const IterationSpace &space) {
  arith::ExtUIOp factor = space.unsignedFactor();
  auto read = factor.getIn().getDefiningOp<nn::ExtractOp>();
  ImplicitLocOpBuilder builder(read.getLoc(), space.op());
  Type wide = builder.getI16Type();
  Value copy = nn::createMap(builder, read.getLoc(),
                             nn::createDims(builder, read.getLoc(), read.getSource()), wide,
                             [&](ValueRange at) {
                               Value byte = nn::ExtractOp::create(builder, read.getSource(), at);
                               return arith::ExtUIOp::create(builder, wide, byte);
                             });
  builder.setInsertionPoint(factor);
  Value element = nn::ExtractOp::create(builder, copy, read.getIndices());
  factor.replaceAllUsesWith(arith::ExtSIOp::create(builder, factor.getType(), element).getResult());
  factor.erase();
}

bool picksRows(Operation *user) {
  std::optional<IterationSpace> space = IterationSpace::around(user);
  auto read = dyn_cast<nn::ExtractOp>(user);
  if (!read || !space)
    return static_cast<bool>(read);
  std::optional<nn::StridedAccess> access = space->accessOf(read);
  return !access || !access->offset.asConstant();
}

struct PackWeights : impl::PackWeightsPassBase<PackWeights> {
  using PackWeightsPassBase::PackWeightsPassBase;

  void runOnOperation() override {
    for (Operation *op : collectOps<nn::MapOp, nn::ReduceOp>(getOperation())) {
      size_t rank = cast<RankedTensorType>(op->getResult(0).getType()).getRank();
      if (rank == 0)
        continue;
      hoistInvariantScalars(op);
      for (Region &region : op->getRegions())
        if (!region.empty() && !packProduct(IterationSpace(region), rank - 1))
          transposeWeights(IterationSpace(region), rank - 1);
    }
    for (Operation *op : collectOps<arith::ConstantOp>(getOperation()))
      gatherFromPanels(cast<arith::ConstantOp>(op));
    packed.clear();
    tables.clear();
    simplify(getOperation());
  }

  bool packProduct(const IterationSpace &space, size_t columnAxis) {
    auto product = space.asProduct();
    if (!product || space.accessOf(product->first)->strides[columnAxis] != 0)
      return false;
    auto [left, right] = *product;
    if (space.unsignedFactor()) {
      if (bytes && right.getType().isInteger(8) && space.accessOf(left)->strides.back() == 1 &&
          pack(space, right, columnAxis, 4))
        return true;
      widenUnsignedFactor(space);
      return packProduct(space, columnAxis);
    }
    if (!kernel::isSumType(sumOf(space)) || left.getType().isInteger(1) ||
        right.getType().isInteger(1))
      return false;
    bool mayPair = pairs && sumOf(space).isInteger() && left.getType().isInteger(16) &&
                   right.getType().getIntOrFloatBitWidth() <= 16;
    return (mayPair && pack(space, right, columnAxis, 2)) || pack(space, right, columnAxis, 1);
  }

  static Type sumOf(const IterationSpace &space) {
    return space.summedProduct()->getResult(0).getType();
  }

  bool pack(const IterationSpace &space, nn::ExtractOp read, size_t columnAxis, int64_t group) {
    std::optional<WeightWalk> walk = WeightWalk::of(space, read, columnAxis);
    size_t termAxes = space.extents.size() - columnAxis - 1;
    if (!walk || (group > 1 && (termAxes == 0 || walk->shape.back() % group != 0)))
      return false;
    size_t columns = walk->shape.size() - termAxes - 1;
    int64_t width = panelBits / sumOf(space).getIntOrFloatBitWidth();
    bool halves = half && sumOf(space).isF32() && read.getType().isF32();
    SmallVector<int64_t> key{walk->offset, static_cast<int64_t>(columns), width, halves, group};
    llvm::append_range(key, llvm::concat<int64_t>(walk->shape, walk->strides));
    auto [entry, isNew] = packed.try_emplace({walk->source.getAsOpaquePointer(), key});
    PackedWeight &weight = entry->second;
    Panels panels(*walk, columns, width, group);
    if (isNew && group == 4 && marks) {
      weight = panels.copyWithMarks();
    } else if (isNew) {
      if (halves || read.getType().isInteger(16))
        weight = halves ? panels.copyAsHalves() : panels.copyAsBytes();
      weight = weight.stored ? weight : panels.copy();
    }
    if (!weight.stored)
      return false;
    if (columns == 0 && !halves)
      noteTable(*walk, weight);

    ImplicitLocOpBuilder builder(read.getLoc(), space.op());
    Value decoded = panels.decode(builder, weight);
    builder.setInsertionPoint(read);
    replaceRead(builder, read, nn::ExtractOp::create(builder, decoded, walk->indices));
    return true;
  }

  void noteTable(const WeightWalk &walk, PackedWeight weight) {
    ArrayRef<int64_t> shape = cast<ShapedType>(walk.source.getType()).getShape();
    if (shape.size() != 2 || walk.offset != 0)
      return;
    for (size_t columnAxis : {0, 1}) {
      std::array<int64_t, 2> strides{shape[1], 1};
      if (llvm::equal(walk.shape, std::array{shape[columnAxis], shape[1 - columnAxis]}) &&
          llvm::equal(walk.strides, std::array{strides[columnAxis], strides[1 - columnAxis]}))
        tables[walk.source] = {weight, columnAxis};
    }
  }

  void gatherFromPanels(arith::ConstantOp table) {
    auto [weight, columnAxis] = tables.lookup(table.getValue());
    if (!weight.stored || !llvm::all_of(table->getUsers(), picksRows))
      return;
    ImplicitLocOpBuilder builder(table.getLoc(), table);
    Value stored = arith::ConstantOp::create(builder, weight.stored);
    for (Operation *user : llvm::make_early_inc_range(table->getUsers())) {
      auto read = cast<nn::ExtractOp>(user);
      ImplicitLocOpBuilder inner(read.getLoc(), read);
      std::array at{read.getIndices()[columnAxis], read.getIndices()[1 - columnAxis]};
      replaceRead(inner, read, kernel::decodeElement(inner, weight.encoding, stored, at));
    }
  }

  static void transposeWeights(const IterationSpace &space, size_t vectorAxis) {
    bool isVectorAxis =
        isa<nn::MapOp>(space.op()) || llvm::any_of(space.reads(), [&](nn::ExtractOp read) {
          std::optional<nn::StridedAccess> access = space.accessOf(read);
          return access && access->strides[vectorAxis] == 1;
        });
    if (!isVectorAxis)
      return;
    for (nn::ExtractOp read : space.reads()) {
      std::optional<WeightWalk> walk = WeightWalk::of(space, read, space.extents.size());
      if (!walk)
        continue;
      size_t axis = llvm::find(walk->indices, space.indices()[vectorAxis]) - walk->indices.begin();
      if (axis == walk->indices.size() || walk->strides[axis] == 1)
        continue;
      auto moveLast = [&](auto &list) {
        std::rotate(list.begin() + axis, list.begin() + axis + 1, list.end());
      };
      moveLast(walk->shape);
      moveLast(walk->strides);
      moveLast(walk->indices);
      auto type = RankedTensorType::get(walk->shape, walk->element());
      ImplicitLocOpBuilder builder(read.getLoc(), read);
      TypedAttr transposed = nn::stridedCopy(walk->source, type, walk->strides, walk->offset);
      Value copy = arith::ConstantOp::create(builder, transposed);
      replaceRead(builder, read, nn::ExtractOp::create(builder, copy, walk->indices));
    }
  }

  /// A weight that several products share is packed once.
  std::map<std::pair<const void *, SmallVector<int64_t>>, PackedWeight> packed;
  /// The exact copies of whole matrices, and which of their axes became the columns.
  DenseMap<Attribute, std::pair<PackedWeight, size_t>> tables;
};

} // namespace
} // namespace eddy
