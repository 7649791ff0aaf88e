#include "tools/eddyc/data/Npy.h"

#include "dialects/Error.h"
#include "tools/eddyc/data/Elements.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace eddy::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Dtype {
  llvm::StringRef code;
  int32_t type;
};

constexpr Dtype kDtypes[] = {
    {"f2", EDDY_FLOAT16}, {"f4", EDDY_FLOAT32}, {"f8", EDDY_FLOAT64}, {"b1", EDDY_BOOL},
    {"i1", EDDY_INT8},    {"i2", EDDY_INT16},   {"i4", EDDY_INT32},   {"i8", EDDY_INT64},
    {"u1", EDDY_UINT8},   {"u2", EDDY_UINT16},  {"u4", EDDY_UINT32},  {"u8", EDDY_UINT64},
};

/// Takes the header, a Python dictionary, off the front of a file.
llvm::StringRef takeHeader(llvm::StringRef &file) {
  file = file.substr(kMagic.size());
  int version = file.empty() ? 0 : file.front();
  if (version < 1 || version > 3)
    throw Error("its .npy version is {}, not 1 to 3", version);
  size_t lengthBytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  llvm::copy(file.substr(2, lengthBytes), reinterpret_cast<char *>(&length));
  if (file.size() < 2 + lengthBytes + length)
    throw Error("it ends inside its header");
  llvm::StringRef header = file.substr(2 + lengthBytes, length);
  file = file.drop_front(2 + lengthBytes + length);
  return header;
}

/// Returns what the group in `pattern` matches in the value of `key`.
llvm::StringRef entry(llvm::StringRef header, const char *key, const char *pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  if (!llvm::Regex(fmt::format("['\"]{}['\"] *: *{}", key, pattern)).match(header, &groups))
    throw Error("its header has no plain '{}'", key);
  return groups[1];
}

std::vector<int64_t> parseShape(llvm::StringRef text) {
  std::vector<int64_t> dims;
  llvm::SmallVector<llvm::StringRef> sizes;
  // Python 2 wrote an L behind a long integer.
  llvm::SplitString(text, sizes, ", L");
  for (llvm::StringRef size : sizes)
    if (size.getAsInteger(10, dims.emplace_back()))
      throw Error("its shape ({}) is not a list of sizes", text.str());
  return dims;
}

/// In Fortran order the first index changes fastest.
std::string toRowMajor(const eddy_value &columnMajor, int64_t width) {
  std::string_view from = bytesOf(columnMajor);
  std::string to;
  int64_t count = elementCount(columnMajor);
  for (int64_t flat = 0; flat < count; ++flat) {
    int64_t source = 0;
    int64_t rest = flat;
    for (int64_t size : llvm::reverse(shapeOf(columnMajor))) {
      source = source * size + rest % size;
      rest /= size;
    }
    to += from.substr(source * width, width);
  }
  return to;
}

} // namespace

bool isNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

eddy_value decodeNpy(std::string_view bytes, Values &values) {
  llvm::StringRef rest = bytes;
  llvm::StringRef header = takeHeader(rest);
  llvm::StringRef descr = entry(header, "descr", "['\"]([^'\"]+)['\"]");
  const Dtype *dtype = std::ranges::find(kDtypes, descr.ltrim("<>|="), &Dtype::code);
  if (dtype == std::end(kDtypes))
    throw Error("its dtype '{}' is not a bool, an integer or a float", descr.str());
  std::vector<int64_t> dims = parseShape(entry(header, "shape", "\\(([^)]*)\\)"));

  std::string elements = rest.str();
  int64_t width = byteSize(dtype->type, {});
  if (descr.starts_with(">"))
    for (auto at = elements.begin(); elements.end() - at >= width; at += width)
      std::reverse(at, at + width);
  eddy_value tensor = values.makeTensor(dtype->type, std::move(dims), std::move(elements));
  if (entry(header, "fortran_order", "(True|False)") == "True")
    tensor.data = values.keep(toRowMajor(tensor, width))->data();
  return tensor;
}

std::optional<std::string> encodeNpy(const eddy_value &value) {
  const Dtype *dtype = std::ranges::find(kDtypes, value.type, &Dtype::type);
  if (value.kind != EDDY_TENSOR || dtype == std::end(kDtypes))
    return std::nullopt;
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  dtype->code.str(), fmt::join(shapeOf(value), ", "), value.rank == 1 ? "," : "");
  constexpr size_t kPreambleBytes = 10;
  size_t length = llvm::alignTo(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes;
  header.resize(length - 1, ' ');
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  return (file += header + '\n') += bytesOf(value);
}

} // namespace eddy::cli
