#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <map>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// A read of a constant, as a walk over it along some of an iteration space's indices.
struct WeightWalk {
  TypedAttr source;
  int64_t offset = 0;
  SmallVector<int64_t> shape;
  SmallVector<int64_t> strides;
  SmallVector<Value> indices;

  Type element() const { return getElementTypeOrSelf(source); }
};

/// Follows the indices along which the read varies, and all from `firstKept` on.
std::optional<WeightWalk> walkOf(const IterationSpace &space, nn::ExtractOp read,
                                 size_t firstKept) {
  TypedAttr source = nn::constantOf(read.getSource());
  std::optional<nn::StridedAccess> access = space.accessOf(read);
  std::optional<SmallVector<int64_t>> layout = access ? access->asConstants() : std::nullopt;
  if (!source || !layout)
    return std::nullopt;
  WeightWalk walk{source, layout->pop_back_val(), {}, {}, {}};
  for (auto [axis, stride, extent] : llvm::enumerate(*layout, space.extents)) {
    if (stride == 0 && axis < firstKept)
      continue;
    walk.shape.push_back(extent.asConstant().value_or(0));
    walk.strides.push_back(stride);
    walk.indices.push_back(space.indices()[axis]);
  }
  int64_t count = read.getSource().getType().getNumElements();
  if (llvm::any_of(walk.shape, [](int64_t size) { return size <= 0; }) ||
      !nn::staysWithin(count, walk.shape, walk.strides, walk.offset) ||
      llvm::product_of(walk.shape, 1.0) > static_cast<double>(count))
    return std::nullopt;
  return walk;
}

/// Copies of a walk in the layout of a `kernel::EncodingAttr`, with its axis `columns` cut into
/// panels.
class Panels {
public:
  Panels(const WeightWalk &walk, size_t columns, int64_t width, int64_t group)
      : walk(walk), columns(columns), width(width), group(group), rows(walk.shape),
        strides(walk.strides) {
    rows[columns] = llvm::divideCeilSigned(rows[columns], width);
    strides[columns] *= width;
    rows.back() /= group;
    strides.back() *= group;
  }

  /// The weight that `stored`, one of the copies, stands for.
  Value decode(ImplicitLocOpBuilder &builder, TypedAttr stored) const {
    Type element = getElementTypeOrSelf(stored);
    SmallVector<int64_t> padded = walk.shape;
    padded[columns] = rows[columns] * width;
    return kernel::DecodeOp::create(builder, RankedTensorType::get(padded, element),
                                    arith::ConstantOp::create(builder, stored), encodingOf(element),
                                    termAxes());
  }

  TypedAttr copy() const {
    return nn::makeConstantInSlices(typeWith(walk.element()), strides,
                                    std::bind_front(&Panels::fill, this));
  }

  /// A copy in a narrower type, or null unless `suffices` holds for each weight.
  template <typename Wide, typename Narrow>
  TypedAttr narrowedCopy(Type element, auto suffices) const {
    bool allSuffice = true;
    std::vector<Wide> weights;
    auto narrow = [&](size_t axis, int64_t first, int64_t count, MutableArrayRef<char> slice) {
      weights.assign(slice.size() / sizeof(Narrow), 0);
      fill(axis, first, count,
           {reinterpret_cast<char *>(weights.data()), weights.size() * sizeof(Wide)});
      char *to = slice.data();
      for (Wide weight : weights) {
        auto narrowed = static_cast<Narrow>(weight);
        allSuffice &= suffices(weight, narrowed);
        std::memcpy(to, &narrowed, sizeof narrowed);
        to += sizeof narrowed;
      }
      return allSuffice;
    };
    return nn::makeConstantInSlices(typeWith(element), strides, narrow);
  }

private:
  size_t termAxes() const { return walk.shape.size() - columns - 1; }

  kernel::EncodingAttr encodingOf(Type element) const {
    return kernel::EncodingAttr::get(element, width, group);
  }

  RankedTensorType typeWith(Type element) const {
    return encodingOf(element).storageOf(walk.shape, termAxes());
  }

  bool fill(size_t axis, int64_t first, int64_t count, MutableArrayRef<char> slice) const {
    const char *source = nn::constantBytes(walk.source).data();
    int64_t size = nn::elementBytes(walk.element());
    SmallVector<int64_t> shape = rows;
    shape[axis] = count;
    int64_t firstPanel = axis == columns ? first : 0;
    int64_t rowsPerPanel = llvm::product_of(ArrayRef(shape).drop_front(columns + 1));
    auto copyRow = [&](int64_t row, int64_t from) {
      int64_t panel = firstPanel + row / rowsPerPanel % shape[columns];
      int64_t filled = std::min(width, walk.shape[columns] - panel * width);
      for (int64_t member = 0; member < group; ++member)
        nn::copyElements(&slice[(row * width * group + member) * size], group,
                         source + (from + member * walk.strides.back()) * size,
                         walk.strides[columns], filled, size);
    };
    nn::forEachStrided(shape, strides, walk.offset + first * strides[axis], copyRow);
    return true;
  }

  const WeightWalk &walk;
  size_t columns;
  int64_t width, group;
  /// The leading axes of the copy, and their strides in the source.
  SmallVector<int64_t> rows, strides;
};

bool staysFinite(float weight, float rounded) {
  return !std::isfinite(weight) || std::isfinite(rounded);
}

void readInstead(ImplicitLocOpBuilder &builder, nn::ExtractOp read, Value weights,
                 ValueRange indices) {
  Value element = nn::ExtractOp::create(builder, weights, indices);
  element = convertScalarToDtype(builder, read.getLoc(), element, read.getType(),
                                 /*isUnsignedCast=*/false);
  read.replaceAllUsesWith(element);
  read.erase();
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
    packed.clear();
    simplify(getOperation());
  }

  bool packProduct(const IterationSpace &space, size_t columnAxis) {
    auto product = space.asProduct();
    if (!product || space.accessOf(product->first)->strides[columnAxis] != 0)
      return false;
    nn::ExtractOp read = product->second;
    std::optional<WeightWalk> walk = walkOf(space, read, columnAxis);
    Type sum = space.summedProduct()->getResult(0).getType();
    if (!walk || !kernel::isSumType(sum) || read.getType().isInteger(1) ||
        product->first.getType().isInteger(1))
      return false;
    size_t columns = walk->shape.size() - (space.extents.size() - columnAxis);
    int64_t width = panelBits / sum.getIntOrFloatBitWidth();

    bool halves = half && sum.isF32() && read.getType().isF32();
    bool paired = pairs && read.getType().isInteger(16) && product->first.getType().isInteger(16) &&
                  columns + 1 < walk->shape.size() && walk->shape.back() % 2 == 0;
    SmallVector<int64_t> key{walk->offset, static_cast<int64_t>(columns), width, halves, paired};
    llvm::append_range(key, llvm::concat<int64_t>(walk->shape, walk->strides));
    TypedAttr &weights = packed[{walk->source.getAsOpaquePointer(), key}];
    Panels panels(*walk, columns, width, paired ? 2 : 1);
    if (!weights) {
      Builder types(&getContext());
      if (halves)
        weights = panels.narrowedCopy<float, _Float16>(types.getF16Type(), staysFinite);
      else if (read.getType().isInteger(16))
        weights = panels.narrowedCopy<int16_t, int8_t>(types.getI8Type(), std::equal_to());
      weights = weights ? weights : panels.copy();
    }

    ImplicitLocOpBuilder builder(read.getLoc(), space.op());
    Value decoded = panels.decode(builder, weights);
    builder.setInsertionPoint(read);
    readInstead(builder, read, decoded, walk->indices);
    return true;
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
      std::optional<WeightWalk> walk = walkOf(space, read, space.extents.size());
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
      readInstead(builder, read, arith::ConstantOp::create(builder, transposed), walk->indices);
    }
  }

  /// A weight that several products share is packed once.
  std::map<std::pair<const void *, SmallVector<int64_t>>, TypedAttr> packed;
};

} // namespace
} // namespace eddy
