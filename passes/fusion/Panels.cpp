#include "passes/fusion/Panels.h"

#include "dialects/nn/Constants.h"
#include "dialects/support/MappedFiles.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace eddy {
namespace {

/// A group without a mark costs about three with one, and a panel without any little more than one.
constexpr double kLargestUnmarkedShare = 0.125;

/// Whether every 16-bit sum holds its products from `count` groups that follow each other.
bool fitsShortSums(const int8_t *groups, int64_t groupBytes, int64_t count) {
  constexpr int kLimit = INT16_MAX / UINT8_MAX;
  int largest = 0;
  for (int64_t pair = 0; pair < groupBytes; pair += 2) {
    int sum = 0, magnitude = 0;
    for (int64_t at = pair; at < count * groupBytes; at += groupBytes) {
      sum += groups[at] + groups[at + 1];
      magnitude += std::abs(groups[at]) + std::abs(groups[at + 1]);
    }
    // Twice the positive or the negative weights together, whichever are more.
    largest = std::max(largest, magnitude + std::abs(sum));
  }
  return largest <= 2 * kLimit;
}

} // namespace

std::optional<WeightWalk> WeightWalk::of(const IterationSpace &space, nn::ExtractOp read,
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

Type WeightWalk::element() const { return getElementTypeOrSelf(source); }

Panels::Panels(const WeightWalk &walk, size_t columns, int64_t width, int64_t group)
    : walk(walk), columns(columns), width(width), group(group), rows(walk.shape),
      strides(walk.strides) {
  rows[columns] = llvm::divideCeilSigned(rows[columns], width);
  strides[columns] *= width;
  rows.back() /= group;
  strides.back() *= group;
}

Value Panels::decode(ImplicitLocOpBuilder &builder, PackedWeight weight) const {
  SmallVector<int64_t> padded = walk.shape;
  padded[columns] = rows[columns] * width;
  return kernel::DecodeOp::create(
      builder, RankedTensorType::get(padded, weight.encoding.getElement()),
      arith::ConstantOp::create(builder, weight.stored), weight.encoding, termAxes());
}

PackedWeight Panels::copy() const {
  auto encoding = kernel::EncodingAttr::get(walk.element(), width, group);
  return {encoding, nn::makeConstantInSlices(encoding.storageOf(walk.shape, termAxes()), strides,
                                             std::bind_front(&Panels::fill, this))};
}

template <typename Wide, typename Narrow>
PackedWeight Panels::narrowedCopy(Type element, auto suffices) const {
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
  auto encoding = kernel::EncodingAttr::get(element, width, group);
  return {encoding,
          nn::makeConstantInSlices(encoding.storageOf(walk.shape, termAxes()), strides, narrow)};
}

PackedWeight Panels::copyAsHalves() const {
  return narrowedCopy<float, _Float16>(
      Float16Type::get(walk.source.getContext()),
      [](float weight, float rounded) { return !std::isfinite(weight) || std::isfinite(rounded); });
}

PackedWeight Panels::copyAsBytes() const {
  return narrowedCopy<int16_t, int8_t>(IntegerType::get(walk.source.getContext(), 8),
                                       std::equal_to());
}

PackedWeight Panels::copyWithMarks() const {
  auto encoding = kernel::EncodingAttr::get(walk.element(), width, group, /*marks=*/true);
  int64_t groups = llvm::product_of(ArrayRef(rows).drop_front(columns + 1));
  int64_t groupBytes = width * group, panelBytes = groups * groupBytes, unmarked = 0;
  nn::ConstantWriter writer(encoding.storageOf(walk.shape, termAxes()));
  std::vector<char> marks(encoding.getPanelStride(groups * group) - panelBytes);
  PackedWeight plain = copy();
  for (ArrayRef<char> rest = nn::constantBytes(plain.stored); !rest.empty();
       rest = rest.drop_front(panelBytes)) {
    for (int64_t number : llvm::reverse(llvm::seq(groups))) {
      const auto *first = reinterpret_cast<const int8_t *>(&rest[number * groupBytes]);
      bool takesNext = number + 1 < groups && fitsShortSums(first, groupBytes, 2);
      int later = number + 2 < groups ? std::max<int>(marks[number + 2], 1) : 1;
      marks[number] = static_cast<char>(takesNext ? std::min(later + 1, INT8_MAX)
                                                  : fitsShortSums(first, groupBytes, 1));
      unmarked += marks[number] == 0;
    }
    writer.append(rest.take_front(panelBytes));
    writer.append(marks);
    releasePagesAfter(panelBytes);
  }
  if (static_cast<double>(unmarked) > kLargestUnmarkedShare * llvm::product_of(rows, 1.0))
    return plain;
  return {encoding, writer.finish()};
}

bool Panels::fill(size_t axis, int64_t first, int64_t count, MutableArrayRef<char> slice) const {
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
                       source + (from + member * walk.strides.back()) * size, walk.strides[columns],
                       filled, size);
  };
  nn::forEachStrided(shape, strides, walk.offset + first * strides[axis], copyRow);
  return true;
}

} // namespace eddy
