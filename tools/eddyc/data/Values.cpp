#include "tools/eddyc/data/Values.h"

#include "dialects/support/Error.h"
#include "runtime/core/ElementTypes.h"

#include <llvm/Support/MathExtras.h>

#include <array>

namespace eddy::cli {

eddy_value Values::makeTensor(int32_t type, std::vector<int64_t> dims, std::string bytes) {
  int64_t needed = byteSize(type, dims);
  auto rank = static_cast<int32_t>(dims.size());
  eddy_value tensor = eddy_tensor(type, rank, keep(std::move(dims))->data(), nullptr);
  if (std::ssize(bytes) != needed)
    throw Error("it holds {} bytes, but {} needs {}", bytes.size(), typeText(tensor), needed);
  tensor.data = keep(std::move(bytes))->data();
  return tensor;
}

eddy_value Values::makeStrings(std::vector<int64_t> dims, std::vector<std::string> strings) {
  if (byteSize(EDDY_UINT8, dims) != std::ssize(strings))
    throw Error("it holds {} strings, but its shape is [{}]", strings.size(),
                fmt::join(dims, ", "));
  std::string bytes;
  for (const std::string &text : *keep(std::move(strings))) {
    eddy_string element = {text.data(), text.size()};
    bytes.append(reinterpret_cast<const char *>(&element), sizeof element);
  }
  return makeTensor(EDDY_STRING, std::move(dims), std::move(bytes));
}

eddy_value Values::makeSequence(std::vector<eddy_value> items) {
  const std::vector<eddy_value> *kept = keep(std::move(items));
  return eddy_sequence(kept->size(), kept->data());
}

eddy_value Values::makeMap(const eddy_value &keys, const eddy_value &values) {
  return eddy_map(keep(std::array{keys, values})->data());
}

eddy_value Values::makeOptional(const eddy_value &item) { return eddy_optional(keep(item)); }

int64_t byteSize(int32_t type, std::span<const int64_t> dims) {
  int64_t bits = runtime::elementType(type).bits;
  if (bits == 0)
    throw Error("{} is not the number of an element type", type);
  for (int64_t size : dims)
    if (size < 0 || llvm::MulOverflow(bits, size, bits))
      throw Error("the shape [{}] is impossible", fmt::join(dims, ", "));
  return llvm::divideCeilSigned(bits, 8);
}

std::string_view bytesOf(const eddy_value &tensor) {
  return {static_cast<const char *>(tensor.data),
          static_cast<size_t>(byteSize(tensor.type, shapeOf(tensor)))};
}

std::string typeText(const eddy_value &tensor) {
  return fmt::format("{}[{}]", runtime::elementType(tensor.type).name,
                     fmt::join(shapeOf(tensor), ", "));
}

} // namespace eddy::cli
