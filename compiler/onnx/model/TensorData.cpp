#include "compiler/onnx/model/TensorData.h"

#include "compiler/onnx/Limits.h"
#include "compiler/onnx/model/ConstantStrings.h"
#include "dialects/Error.h"
#include "runtime/ElementTypes.h"

#include <llvm/Support/MemoryBuffer.h>

#include <cstring>

namespace eddy::importer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kAlignment = 64;

uint64_t countElements(llvm::ArrayRef<int64_t> shape) {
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
  return llvm::is_contained(shape, 0) ? 0 : count;
}

mlir::AsmResourceBlob copyBytes(llvm::StringRef bytes, uint64_t expectedSize) {
  if (bytes.size() != expectedSize)
    throw Error("it holds {} bytes, but its type and shape need {}", bytes.size(), expectedSize);
  return mlir::HeapAsmResourceBlob::allocateAndCopyWithAlign({bytes.data(), bytes.size()},
                                                             kAlignment);
}

/// The typed fields are wider than most of the types they hold, which are their low bytes.
template <typename T>
mlir::AsmResourceBlob narrowField(const google::protobuf::RepeatedField<T> &field, uint64_t count,
                                  unsigned width) {
  if (static_cast<uint64_t>(field.size()) != count)
    throw Error("it holds {} elements, but its shape needs {}", field.size(), count);
  auto blob = mlir::HeapAsmResourceBlob::allocate(count * width, kAlignment);
  char *next = blob.getMutableData().data();
  for (const T &element : field) {
    std::memcpy(next, &element, width);
    next += width;
  }
  return blob;
}

mlir::AsmResourceBlob readTypedField(const onnx::TensorProto &tensor, ElementType type,
                                     uint64_t count) {
  unsigned width = byteWidth(type);
  switch (type) {
  case ElementType::Float:
    return narrowField(tensor.float_data(), count, width);
  case ElementType::Double:
    return narrowField(tensor.double_data(), count, width);
  case ElementType::Int64:
    return narrowField(tensor.int64_data(), count, width);
  case ElementType::UInt32:
  case ElementType::UInt64:
    return narrowField(tensor.uint64_data(), count, width);
  default:
    return narrowField(tensor.int32_data(), count, width);
  }
}

bool isInside(const fs::path &file, const fs::path &folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Links are followed. A model that is itself a link, as in a Hugging Face cache, has two folders:
/// the one it is named in, and the one it resolves to.
fs::path locateExternalFile(const std::string &location, const fs::path &modelFile) {
  fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string::npos)
    throw Error("its external data has no valid location");
  if (relative.is_absolute())
    throw Error("the location of its external data, '{}', is an absolute path", location);
  fs::path folder = fs::canonical(fs::absolute(modelFile).parent_path());
  if (*relative.begin() != "..") {
    std::error_code failure;
    fs::path file = fs::canonical(folder / relative, failure);
    if (failure)
      throw Error("cannot read its external data '{}': {}", location, failure.message());
    if (isInside(file, folder) || isInside(file, fs::canonical(modelFile).parent_path()))
      return file;
  }
  throw Error("its external data '{}' lies outside the model's folder", location);
}

std::optional<std::string> externalEntry(const onnx::TensorProto &tensor, llvm::StringRef key) {
  for (const onnx::StringStringEntryProto &entry : tensor.external_data())
    if (entry.key() == key)
      return entry.value();
  return std::nullopt;
}

uint64_t externalNumber(const onnx::TensorProto &tensor, llvm::StringRef key, uint64_t fallback) {
  std::optional<std::string> text = externalEntry(tensor, key);
  uint64_t number = fallback;
  if (text && llvm::StringRef(*text).getAsInteger(10, number))
    throw Error("the {} of its external data is '{}', which is not a size", key.str(), *text);
  return number;
}

mlir::AsmResourceBlob readExternal(const onnx::TensorProto &tensor, uint64_t size,
                                   const fs::path &modelFile) {
  std::string location = externalEntry(tensor, "location").value_or("");
  fs::path file = locateExternalFile(location, modelFile);
  if (!fs::is_regular_file(file))
    throw Error("its external data '{}' is not a file", location);
  uint64_t offset = externalNumber(tensor, "offset", 0);
  uint64_t length = externalNumber(tensor, "length", size);
  if (llvm::SaturatingAdd(offset, length) > fs::file_size(file))
    throw Error("its {} bytes at offset {} go past the end of '{}', which has {}", length, offset,
                location, fs::file_size(file));
  auto buffer = llvm::MemoryBuffer::getFileSlice(file.string(), length, offset);
  if (!buffer)
    throw Error("cannot read its external data '{}': {}", location, buffer.getError().message());
  return copyBytes((*buffer)->getBuffer(), size);
}

mlir::AsmResourceBlob readStrings(const onnx::TensorProto &tensor, uint64_t count) {
  google::protobuf::RepeatedField<int64_t> handles;
  for (const std::string &text : tensor.string_data())
    handles.Add(ConstantStrings::handleOf(text));
  return narrowField(handles, count, sizeof(int64_t));
}

mlir::AsmResourceBlob unpack(llvm::ArrayRef<char> packed, ElementType type, uint64_t count) {
  auto blob = mlir::HeapAsmResourceBlob::allocate(count, kAlignment);
  for (auto [index, byte] : llvm::enumerate(blob.getMutableData()))
    byte = runtime::packedElement(static_cast<int32_t>(type), packed.data(), index);
  return blob;
}

TensorData decode(const onnx::TensorProto &tensor, const fs::path &modelFile) {
  TensorData data{elementTypeFromCode(tensor.data_type()), llvm::to_vector(tensor.dims())};
  uint64_t count = countElements(data.shape);
  int64_t bits = runtime::elementType(tensor.data_type()).bits;
  uint64_t size = llvm::divideCeil(count * bits, 8);
  if (data.type == ElementType::String) {
    data.bytes = readStrings(tensor, count);
  } else if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    data.bytes = readExternal(tensor, size, modelFile);
    data.externalFile = modelFile.parent_path() /
                        fs::path(externalEntry(tensor, "location").value()).lexically_normal();
  } else if (tensor.has_raw_data()) {
    data.bytes = copyBytes(tensor.raw_data(), size);
  } else {
    data.bytes = readTypedField(tensor, data.type, size / byteWidth(data.type));
  }
  if (bits < 8)
    data.bytes = unpack(data.bytes.getData(), data.type, count);
  if (data.type == ElementType::Bool)
    for (char &byte : data.bytes.getMutableData())
      byte = static_cast<char>(byte != 0);
  return data;
}

} // namespace

TensorData readTensorData(const onnx::TensorProto &tensor, const fs::path &modelFile) {
  try {
    return decode(tensor, modelFile);
  } catch (const Error &error) {
    throw Error("tensor '{}': {}", tensor.name(), error.what());
  }
}

} // namespace eddy::importer
