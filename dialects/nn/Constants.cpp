#include "dialects/nn/Constants.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CheckedArithmetic.h>
#include <llvm/Support/xxhash.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy::nn {
namespace {

constexpr size_t kBlobAlignment = 64;

RankedTensorType typeOf(Attribute constant) {
  return cast<RankedTensorType>(cast<TypedAttr>(constant).getType());
}

} // namespace

int64_t elementBytes(Type element) { return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8); }

TypedAttr makeConstant(RankedTensorType type, function_ref<void(MutableArrayRef<char>)> fill) {
  size_t size = type.getNumElements() * elementBytes(type.getElementType());
  if (type.getNumElements() > kSmallConstantElements) {
    AsmResourceBlob blob = HeapAsmResourceBlob::allocate(size, kBlobAlignment);
    std::memset(blob.getMutableData().data(), 0, size);
    fill(blob.getMutableData());
    // MLIR makes a repeated name unique by trying suffixes in turn, which is quadratic.
    std::string name =
        "weights_" + llvm::utohexstr(llvm::xxh3_64bits(StringRef(blob.getData().data(), size)));
    return DenseResourceElementsAttr::get(type, name, std::move(blob));
  }
  SmallVector<char> bytes(size);
  fill(bytes);
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

TypedAttr makeConstant(RankedTensorType type, ArrayRef<char> bytes) {
  return makeConstant(type, [&](MutableArrayRef<char> to) { llvm::copy(bytes, to.begin()); });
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
  return constantElement(makeConstant(RankedTensorType::get({}, element), bytes), 0);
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
  return makeConstant(type, [&](MutableArrayRef<char> result) {
    char *data = result.data();
    forEachStrided(type.getShape(), strides, offset, [&](int64_t to, int64_t from) {
      std::memcpy(data + to * size, bytes + from * size, size);
    });
  });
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
  return makeConstant(type, [&](MutableArrayRef<char> result) {
    char *to = result.data();
    for (int64_t run = 0; run < runs; ++run)
      for (ArrayRef<char> bytes : contents)
        to = llvm::copy(bytes.slice(run * (bytes.size() / runs), bytes.size() / runs), to);
  });
}

} // namespace eddy::nn
