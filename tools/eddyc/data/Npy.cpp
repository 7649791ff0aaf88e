#include "tools/eddyc/data/Npy.h"

#include "dialects/support/Error.h"
#include "tools/eddyc/data/Elements.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Regex.h>

namespace eddy::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr llvm::StringLiteral kByteOrders = "<>|=";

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

/// Reads the bytes in units of `width`, in the order that `descr` gives.
std::string toLittleEndian(llvm::StringRef data, llvm::StringRef descr, int64_t width) {
  std::string bytes = data.str();
  if (descr.starts_with(">"))
    for (auto at = bytes.begin(); bytes.end() - at >= width; at += width)
      std::reverse(at, at + width);
  return bytes;
}

eddy_value decodeNumbers(llvm::StringRef data, llvm::StringRef descr, std::vector<int64_t> dims,
                         Values &values) {
  const Dtype *dtype = std::ranges::find(kDtypes, descr.ltrim(kByteOrders), &Dtype::code);
  if (dtype == std::end(kDtypes))
    throw Error("its dtype '{}' is not a bool, an integer, a float or a string", descr.str());
  return values.makeTensor(dtype->type, std::move(dims),
                           toLittleEndian(data, descr, byteSize(dtype->type, {})));
}

/// Each string is `length` bytes (dtype S) or UTF-32 characters (dtype U), with zeros to fill it
/// up.
eddy_value decodeStrings(llvm::StringRef data, llvm::StringRef descr, int64_t length,
                         std::vector<int64_t> dims, Values &values) {
  bool isUnicode = descr.contains('U');
  int32_t unit = isUnicode ? EDDY_UINT32 : EDDY_UINT8;
  std::vector<int64_t> unitDims = dims;
  unitDims.push_back(length);
  eddy_value units =
      values.makeTensor(unit, unitDims, toLittleEndian(data, descr, byteSize(unit, {})));
  std::vector<std::string> strings(byteSize(EDDY_UINT8, dims));
  for (int64_t at : llvm::seq(elementCount(units))) {
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char *end = bytes.data();
    uint64_t code = elementBits(units, at);
    if (!isUnicode)
      *end++ = static_cast<char>(code);
    else if (!llvm::ConvertCodePointToUTF8(code, end))
      throw Error("it holds the invalid character U+{:X}", code);
    strings[at / length].append(bytes.data(), end);
  }
  for (std::string &text : strings)
    text.erase(text.find_last_not_of('\0') + 1);
  return values.makeStrings(std::move(dims), std::move(strings));
}

std::string encodeArray(const eddy_value &tensor, std::string_view code, std::string_view data) {
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                  fmt::join(shapeOf(tensor), ", "), tensor.rank == 1 ? "," : "");
  constexpr size_t kPreambleBytes = 10;
  size_t length = llvm::alignTo(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes;
  header.resize(length - 1, ' ');
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  return (file += header + '\n') += data;
}

/// NumPy's Unicode arrays hold neither invalid UTF-8 nor a zero at the end of a string.
std::optional<std::string> encodeStrings(const eddy_value &tensor) {
  static_assert(sizeof(wchar_t) == sizeof(char32_t));
  std::vector<std::wstring> strings(elementCount(tensor));
  size_t length = 1;
  for (auto [index, wide] : llvm::enumerate(strings)) {
    if (!llvm::ConvertUTF8toWide(elementString(tensor, index), wide) || wide.ends_with(L'\0'))
      return std::nullopt;
    length = std::max(length, wide.size());
  }
  std::string data;
  for (std::wstring &wide : strings) {
    wide.resize(length);
    data.append(reinterpret_cast<const char *>(wide.data()), length * sizeof(wchar_t));
  }
  return encodeArray(tensor, fmt::format("U{}", length), data);
}

} // namespace

bool isNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

eddy_value decodeNpy(std::string_view bytes, Values &values) {
  llvm::StringRef rest = bytes;
  llvm::StringRef header = takeHeader(rest);
  llvm::StringRef descr = entry(header, "descr", "['\"]([^'\"]+)['\"]");
  std::vector<int64_t> dims = parseShape(entry(header, "shape", "\\(([^)]*)\\)"));
  llvm::StringRef code = descr.ltrim(kByteOrders);
  int64_t length = 0;
  bool holdsStrings = (code.consume_front("U") || code.consume_front("S")) &&
                      !code.getAsInteger(10, length) && length > 0;
  eddy_value tensor = holdsStrings ? decodeStrings(rest, descr, length, std::move(dims), values)
                                   : decodeNumbers(rest, descr, std::move(dims), values);
  if (entry(header, "fortran_order", "(True|False)") == "True")
    tensor.data = values.keep(toRowMajor(tensor, byteSize(tensor.type, {})))->data();
  return tensor;
}

std::optional<std::string> encodeNpy(const eddy_value &value) {
  if (value.kind != EDDY_TENSOR)
    return std::nullopt;
  if (value.type == EDDY_STRING)
    return encodeStrings(value);
  const Dtype *dtype = std::ranges::find(kDtypes, value.type, &Dtype::type);
  if (dtype == std::end(kDtypes))
    return std::nullopt;
  return encodeArray(value, dtype->code, bytesOf(value));
}

} // namespace eddy::cli
