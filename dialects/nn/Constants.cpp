#include "dialects/nn/Constants.h"

#include "dialects/support/MappedFiles.h"

#include <llvm/Support/CheckedArithmetic.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy::nn {
namespace {

/// A slice has at least so many bytes, and a constant at most so many slices: each may have to map
/// all the pages of its source again.
constexpr int64_t kSmallestSlice = 4 << 20, kMostSlices = 16;
/// Each consecutive run of a slice costs a system call.
constexpr int64_t kShortestRun = 1024;
constexpr size_t kAppendBufferBytes = 256 << 10;

RankedTensorType typeOf(Attribute constant) {
  return cast<RankedTensorType>(cast<TypedAttr>(constant).getType());
}

/// The size of what one index along each of the first `axes` selects.
int64_t bytesAfter(RankedTensorType type, size_t axes) {
  return llvm::product_of(type.getShape().drop_front(axes), elementBytes(type.getElementType()));
}

size_t slicingAxis(RankedTensorType type, ArrayRef<int64_t> strides) {
  auto axes = llvm::to_vector(llvm::seq(strides.size()));
  size_t widest = *llvm::max_element(axes, [&](size_t left, size_t right) {
    auto reach = [&](size_t axis) { return std::abs(strides[axis]) * (type.getDimSize(axis) - 1); };
    return reach(left) < reach(right);
  });
  if (bytesAfter(type, widest) / kMostSlices >= kShortestRun)
    return widest;
  const size_t *outermost =
      llvm::find_if(axes, [&](size_t axis) { return type.getDimSize(axis) > 1; });
  return outermost == axes.end() ? 0 : *outermost;
}

template <size_t Size>
void copyElementsOf(char *to, int64_t toStride, const char *from, int64_t fromStride,
                    int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * toStride * int64_t{Size}, from + i * fromStride * int64_t{Size}, Size);
}

} // namespace

int64_t elementBytes(Type element) { return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8); }

ConstantWriter::ConstantWriter(RankedTensorType type) : type(type), storage(bytesAfter(type, 0)) {}

void ConstantWriter::append(ArrayRef<char> bytes) {
  if (pending.size() + bytes.size() <= kAppendBufferBytes)
    return pending.append(bytes.begin(), bytes.end());
  flush();
  storage.write(std::exchange(appended, appended + bytes.size()), bytes);
}

void ConstantWriter::flush() {
  storage.write(std::exchange(appended, appended + pending.size()), pending);
  pending.clear();
}

void ConstantWriter::writeSlice(size_t axis, int64_t first, ArrayRef<char> slice) {
  if (slice.size() == storage.bytes().size())
    return storage.write(0, slice);
  int64_t runs = llvm::product_of(type.getShape().take_front(axis));
  size_t length = slice.size() / runs;
  for (int64_t run = 0; run < runs; ++run)
    storage.write(run * bytesAfter(type, axis) + first * bytesAfter(type, axis + 1),
                  slice.slice(run * length, length));
}

TypedAttr ConstantWriter::finish() {
  flush();
  return borrowConstant(type, storage.bytes(), storage.owner());
}

TypedAttr makeConstantInSlices(RankedTensorType type, ArrayRef<int64_t> strides, SliceFiller fill) {
  ConstantWriter writer(type);
  size_t axis = slicingAxis(type, strides);
  int64_t size = type.getDimSize(axis);
  int64_t bytesPerIndex = bytesAfter(type, 0) / size;
  int64_t step =
      std::max(kSmallestSlice / bytesPerIndex, llvm::divideCeilSigned(size, kMostSlices));
  std::vector<char> slice;
  for (int64_t first = 0; first < size; first += step) {
    int64_t count = std::min(step, size - first);
    slice.assign(count * bytesPerIndex, 0);
    if (!fill(axis, first, count, slice))
      return {};
    writer.writeSlice(axis, first, slice);
  }
  return writer.finish();
}

TypedAttr makeConstant(RankedTensorType type, function_ref<void(MutableArrayRef<char>)> fill) {
  Storage storage(bytesAfter(type, 0));
  fill(storage.bytes());
  releasePagesAfter(storage.bytes().size());
  return borrowConstant(type, storage.bytes(), storage.owner());
}

TypedAttr makeConstant(RankedTensorType type, ArrayRef<char> bytes) {
  ConstantWriter writer(type);
  writer.append(bytes);
  return writer.finish();
}

TypedAttr borrowConstant(RankedTensorType type, ArrayRef<char> bytes,
                         std::shared_ptr<const void> owner) {
  if (type.getNumElements() <= kSmallConstantElements) {
    if (type.getElementType().isInteger(1))
      return DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  }
  // MLIR makes a repeated name unique by trying suffixes in turn, which is quadratic.
  std::string name;
  DenseResourceElementsHandle::getManagerInterface(type.getContext())
      .getBlobManager()
      .getBlobMap([&](const auto &blobs) { name = fmt::format("weights_{}", blobs.size()); });
  // The alignment only shows in printed programs, which must not depend on an address.
  AsmResourceBlob blob(
      bytes, kStorageAlignment, [owner = std::move(owner)](void *, size_t, size_t) {},
      /*dataIsMutable=*/false);
  return DenseResourceElementsAttr::get(type, name, std::move(blob));
}

ArrayRef<char> constantBytes(Attribute constant) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return resource.getData();
  auto dense = cast<DenseElementsAttr>(constant);
  bool isBoolean = dense.getElementType().isInteger(1);
  if (!dense.isSplat() && !isBoolean)
    return dense.getRawData();
  // These two are stored compressed, so the context is given a plain copy to own.
  std::string bytes;
  if (isBoolean)
    llvm::append_range(bytes, dense.getValues<bool>());
  else
    for (int64_t i = 0; i < dense.getNumElements(); ++i)
      llvm::append_range(bytes, dense.getRawData());
  StringRef kept = StringAttr::get(constant.getContext(), bytes).getValue();
  return {kept.data(), kept.size()};
}

TypedAttr constantOf(Value tensor) {
  TypedAttr constant;
  return matchPattern(tensor, m_Constant(&constant)) ? constant : TypedAttr();
}

TypedAttr constantElement(TypedAttr constant, int64_t position) {
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    return cast<TypedAttr>(dense.getValues<Attribute>()[position]);
  Type element = typeOf(constant).getElementType();
  int64_t size = elementBytes(element);
  ArrayRef<char> bytes = constantBytes(constant).slice(position * size, size);
  return constantElement(borrowConstant(RankedTensorType::get({}, element), bytes, nullptr), 0);
}

void copyElements(char *to, int64_t toStride, const char *from, int64_t fromStride, int64_t count,
                  int64_t size) {
  if (toStride == 1 && fromStride == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  constexpr std::array kBySize{copyElementsOf<1>, copyElementsOf<2>, copyElementsOf<4>,
                               copyElementsOf<8>};
  kBySize.at(llvm::Log2_64(size))(to, toStride, from, fromStride, count);
}

bool staysWithin(int64_t count, ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                 int64_t offset) {
  int64_t lowest = offset;
  int64_t highest = offset;
  for (auto [size, stride] : llvm::zip_equal(shape, strides)) {
    int64_t &end = stride < 0 ? lowest : highest;
    std::optional<int64_t> moved = llvm::checkedMulAdd(size - 1, stride, end);
    if (!moved)
      return false;
    end = *moved;
  }
  return lowest >= 0 && highest < count;
}

TypedAttr stridedCopy(TypedAttr source, RankedTensorType type, ArrayRef<int64_t> strides,
                      int64_t offset) {
  if (type.getNumElements() == 0)
    return makeConstant(type, ArrayRef<char>());
  if (!staysWithin(typeOf(source).getNumElements(), type.getShape(), strides, offset))
    return {};
  const char *bytes = constantBytes(source).data();
  int64_t size = elementBytes(type.getElementType());
  if (type.getRank() == 0)
    return makeConstant(type, ArrayRef(bytes + offset * size, size));
  auto fill = [&](size_t axis, int64_t first, int64_t count, MutableArrayRef<char> slice) {
    SmallVector<int64_t> rows(type.getShape());
    rows[axis] = count;
    int64_t length = rows.pop_back_val();
    forEachStrided(rows, strides, offset + first * strides[axis], [&](int64_t row, int64_t from) {
      copyElements(&slice[row * length * size], 1, bytes + from * size, strides.back(), length,
                   size);
    });
    return true;
  };
  return makeConstantInSlices(type, strides, fill);
}

TypedAttr concatenate(ArrayRef<Attribute> pieces, int64_t axis, RankedTensorType type) {
  SmallVector<int64_t> shape(type.getShape());
  int64_t total = 0;
  for (Attribute piece : pieces) {
    total += shape[axis] = typeOf(piece).getDimSize(axis);
    if (typeOf(piece).getShape() != ArrayRef(shape))
      return {};
  }
  if (total != type.getDimSize(axis))
    return {};
  int64_t runs = llvm::product_of(type.getShape().take_front(axis));
  auto contents = llvm::map_to_vector(pieces, constantBytes);
  ConstantWriter writer(type);
  for (int64_t run = 0; run < runs; ++run)
    for (ArrayRef<char> bytes : contents)
      writer.append(bytes.slice(run * (bytes.size() / runs), bytes.size() / runs));
  return writer.finish();
}

} // namespace eddy::nn
