#include "compiler/frontend/onnx/model/TensorReader.h"

#include "compiler/frontend/onnx/model/BinaryModel.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/nn/Constants.h"
#include "dialects/support/Error.h"
#include "runtime/core/ElementTypes.h"

#include <llvm/Support/LEB128.h>

#include <cstring>

namespace eddy::importer {
namespace {

using onnx::TensorProto;

/// Marks a tensor whose `raw_data` is a serialised sparse tensor.
constexpr llvm::StringLiteral kSparseKey = "eddyc.sparse";
/// A few bytes in a file could otherwise ask for any amount of memory and disk.
constexpr int64_t kMaxSparseBytes = int64_t{1} << 31;

void checkShape(llvm::ArrayRef<int64_t> shape) {
  if (std::ssize(shape) > kMaxRank)
    throw Error("its rank is {}; the limit is {}", shape.size(), kMaxRank);
  // Empty axes are left out, so that no stride overflows.
  uint64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0 || size > kMaxSize)
      throw Error("it has a dimension of {}", size);
    count = llvm::SaturatingMultiply(count, std::max<uint64_t>(size, 1));
  }
  if (count > kMaxSize)
    throw Error("its shape [{}] is too large", fmt::join(shape, ", "));
}

void checkCount(uint64_t held, uint64_t needed) {
  if (held != needed)
    throw Error("it holds {} elements, but its shape needs {}", held, needed);
}

/// Takes bytes as ONNX stores them, and gives each boolean or packed element a byte of its own.
class ElementWriter {
public:
  ElementWriter(mlir::RankedTensorType type, ElementType element)
      : writer(type), element(element), left(type.getNumElements()) {}

  static bool converts(ElementType element) {
    return element == ElementType::Bool || storedBits(element) < 8;
  }
  static int64_t storedBits(ElementType element) {
    return runtime::elementType(static_cast<int32_t>(element)).bits;
  }

  void append(llvm::ArrayRef<char> stored) {
    if (!converts(element))
      return writer.append(stored);
    forEachChunk(stored, [&](llvm::ArrayRef<char> chunk) {
      std::vector<char> bytes(std::min(left, std::ssize(chunk) * 8 / storedBits(element)));
      for (int64_t index = 0; index < std::ssize(bytes); ++index)
        bytes[index] =
            element == ElementType::Bool
                ? static_cast<char>(chunk[index] != 0)
                : runtime::packedElement(static_cast<int32_t>(element), chunk.data(), index);
      writer.append(bytes);
      left -= std::ssize(bytes);
    });
  }

  /// The typed fields are wider than most of the types they hold, which are their low bytes.
  template <typename T>
  void appendLowBytes(llvm::ArrayRef<T> numbers) {
    int64_t width = byteWidth(element);
    std::vector<char> stored(numbers.size() * width);
    nn::copyElements(stored.data(), 1, reinterpret_cast<const char *>(numbers.data()),
                     sizeof(T) / width, std::ssize(numbers), width);
    append(stored);
  }

  mlir::TypedAttr finish() { return writer.finish(); }

private:
  nn::ConstantWriter writer;
  ElementType element;
  int64_t left;
};

int typedFieldOf(ElementType type) {
  switch (type) {
  case ElementType::Float:
    return TensorProto::kFloatDataFieldNumber;
  case ElementType::Double:
    return TensorProto::kDoubleDataFieldNumber;
  case ElementType::Int64:
    return TensorProto::kInt64DataFieldNumber;
  case ElementType::UInt32:
  case ElementType::UInt64:
    return TensorProto::kUint64DataFieldNumber;
  default:
    return TensorProto::kInt32DataFieldNumber;
  }
}

/// Each number ends with a byte whose top bit is clear.
uint64_t countVarints(llvm::StringRef encoded) {
  uint64_t count = 0;
  forEachChunk({encoded.data(), encoded.size()}, [&](llvm::ArrayRef<char> chunk) {
    count += llvm::count_if(chunk, [](char byte) { return static_cast<int8_t>(byte) >= 0; });
  });
  return count;
}

void appendVarints(llvm::StringRef encoded, ElementWriter &writer) {
  constexpr size_t kBatch = 1 << 16;
  std::vector<uint64_t> numbers;
  for (const uint8_t *next = encoded.bytes_begin(); next != encoded.bytes_end(); numbers.clear()) {
    const uint8_t *start = next;
    const char *problem = nullptr;
    while (next != encoded.bytes_end() && numbers.size() < kBatch && !problem)
      numbers.push_back(llvm::decodeULEB128AndInc(next, encoded.bytes_end(), &problem));
    if (problem)
      throw Error("one of its elements is corrupt");
    writer.appendLowBytes<uint64_t>(numbers);
    releasePagesAfter(next - start);
  }
}

/// `count` is of numbers in the field, each of which may pack several elements.
mlir::TypedAttr readTypedField(const TensorProto &tensor, llvm::StringRef file,
                               mlir::RankedTensorType type, ElementType element, uint64_t count) {
  auto write = [&](uint64_t held, auto append) {
    checkCount(held, count);
    ElementWriter writer(type, element);
    append(writer);
    return writer.finish();
  };
  auto copy = [&](const auto &numbers) {
    return write(numbers.size(), [&](ElementWriter &writer) {
      writer.appendLowBytes(llvm::ArrayRef(numbers.data(), numbers.size()));
    });
  };
  if (element == ElementType::String)
    return copy(llvm::map_to_vector(tensor.string_data(), ConstantStrings::handleOf));
  int field = typedFieldOf(element);
  if (std::optional<llvm::StringRef> encoded = fieldLeftInFile(tensor, field, file))
    return write(countVarints(*encoded),
                 [&](ElementWriter &writer) { appendVarints(*encoded, writer); });
  switch (field) {
  case TensorProto::kFloatDataFieldNumber:
    return copy(tensor.float_data());
  case TensorProto::kDoubleDataFieldNumber:
    return copy(tensor.double_data());
  case TensorProto::kInt64DataFieldNumber:
    return copy(tensor.int64_data());
  case TensorProto::kUint64DataFieldNumber:
    return copy(tensor.uint64_data());
  default:
    return copy(tensor.int32_data());
  }
}

/// The row-major position of a sparse tensor's value, whose indices count along `axes`.
int64_t positionOf(llvm::ArrayRef<char> indices, llvm::ArrayRef<int64_t> axes) {
  size_t width = indices.size() / axes.size();
  int64_t position = 0;
  for (auto [axis, size] : llvm::enumerate(axes)) {
    uint64_t bits = 0;
    std::memcpy(&bits, &indices[axis * width], width);
    int64_t index = llvm::SignExtend64(bits, 8 * width);
    if (index < 0 || index >= size)
      throw Error("its sparse index {} is out of range for the size {}", index, size);
    position = position * size + index;
  }
  return position;
}

} // namespace

std::pair<mlir::TypedAttr, ElementType> TensorReader::read(const TensorProto &tensor) {
  try {
    ElementType element = elementTypeFromCode(tensor.data_type());
    onnx::SparseTensorProto sparse;
    bool isSparse = tensor.external_data_size() == 1 &&
                    tensor.external_data(0).key() == kSparseKey &&
                    sparse.ParseFromString(tensor.raw_data()) &&
                    sparse.values().data_type() == tensor.data_type();
    return {isSparse ? readSparse(sparse, typeOf(tensor)) : readDense(tensor), element};
  } catch (const Error &error) {
    throw Error("tensor '{}': {}", tensor.name(), error.what());
  }
}

mlir::RankedTensorType TensorReader::typeOf(const TensorProto &tensor) const {
  auto shape = llvm::to_vector(tensor.dims());
  checkShape(shape);
  return mlir::RankedTensorType::get(shape,
                                     toMlir(elementTypeFromCode(tensor.data_type()), context));
}

mlir::TypedAttr TensorReader::readDense(const TensorProto &tensor) {
  ElementType element = elementTypeFromCode(tensor.data_type());
  mlir::RankedTensorType type = typeOf(tensor);
  if (element == ElementType::String)
    return readTypedField(tensor, "", type, element, type.getNumElements());
  uint64_t size = llvm::divideCeil(type.getNumElements() * ElementWriter::storedBits(element), 8);
  std::optional<ExternalData::Range> raw = findRaw(tensor, size);
  if (!raw)
    return readTypedField(tensor, contents->getBuffer(), type, element, size / byteWidth(element));
  llvm::ArrayRef bytes(raw->bytes.data(), raw->bytes.size());
  if (bytes.size() != size)
    throw Error("it holds {} bytes, but its type and shape need {}", bytes.size(), size);
  if (raw->file && !ElementWriter::converts(element))
    return nn::borrowConstant(type, bytes, raw->file);
  ElementWriter writer(type, element);
  writer.append(bytes);
  return writer.finish();
}

std::optional<ExternalData::Range> TensorReader::findRaw(const TensorProto &tensor, uint64_t size) {
  if (tensor.data_location() == TensorProto::EXTERNAL)
    return external.find(tensor, size);
  if (tensor.has_raw_data())
    return ExternalData::Range{tensor.raw_data()};
  llvm::StringRef file = contents->getBuffer();
  std::optional<llvm::StringRef> bytes =
      fieldLeftInFile(tensor, TensorProto::kRawDataFieldNumber, file);
  // Unlike integers, packed floats are encoded as they lie in memory.
  ElementType element = elementTypeFromCode(tensor.data_type());
  if (!bytes && (element == ElementType::Float || element == ElementType::Double))
    bytes = fieldLeftInFile(tensor, typedFieldOf(element), file);
  return bytes ? std::optional(ExternalData::Range{*bytes, contents}) : std::nullopt;
}

mlir::TypedAttr TensorReader::readSparse(const onnx::SparseTensorProto &tensor,
                                         mlir::RankedTensorType type) {
  int64_t size = nn::elementBytes(type.getElementType());
  if (type.getNumElements() * size > kMaxSparseBytes)
    throw Error("it is sparse, and its dense form would exceed 2 GiB");
  int64_t count = typeOf(tensor.values()).getNumElements();
  mlir::RankedTensorType indexType = typeOf(tensor.indices());
  if (!isSignedInteger(elementTypeFromCode(tensor.indices().data_type())))
    throw Error("its sparse indices are not signed integers");
  llvm::SmallVector<int64_t> axes{type.getNumElements()}, wanted{count};
  if (indexType.getRank() == 2 && type.getRank() > 0) {
    axes.assign(type.getShape().begin(), type.getShape().end());
    wanted.push_back(type.getRank());
  }
  if (indexType.getShape() != llvm::ArrayRef(wanted))
    throw Error("its sparse indices have the shape [{}], but its values need [{}]",
                fmt::join(indexType.getShape(), ", "), fmt::join(wanted, ", "));
  llvm::ArrayRef<char> values = nn::constantBytes(readDense(tensor.values()));
  llvm::ArrayRef<char> indices = nn::constantBytes(readDense(tensor.indices()));
  size_t stride = axes.size() * nn::elementBytes(indexType.getElementType());
  return nn::makeConstant(type, [&](llvm::MutableArrayRef<char> dense) {
    for (int64_t entry = 0; entry < count; ++entry)
      std::memcpy(&dense[positionOf(indices.slice(entry * stride, stride), axes) * size],
                  &values[entry * size], size);
  });
}

TensorProto wrapSparse(const onnx::SparseTensorProto &sparse) {
  TensorProto tensor;
  tensor.set_name(sparse.values().name());
  tensor.set_data_type(sparse.values().data_type());
  *tensor.mutable_dims() = sparse.dims();
  tensor.set_raw_data(sparse.SerializeAsString());
  tensor.add_external_data()->set_key(kSparseKey.str());
  return tensor;
}

} // namespace eddy::importer
