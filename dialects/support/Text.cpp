#include "dialects/support/Text.h"

#include "runtime/core/Utf8.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Unicode.h>

namespace eddy {

std::string shorten(const std::string &text, size_t bytes) {
  if (text.size() <= bytes)
    return text;
  auto boundary = [&](size_t at) {
    for (size_t last = at + runtime::kLongestUtf8 - 1; at < last && (text[at] & 0xc0) == 0x80;)
      ++at;
    return at;
  };
  return text.substr(0, boundary(bytes / 3)) + "…" +
         text.substr(boundary(text.size() - bytes * 2 / 3));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    int32_t character = runtime::decodeUtf8(text.data(), text.size());
    std::string_view bytes = text.substr(0, character < 0 ? 1 : runtime::utf8Length(character));
    if (character >= 0 && llvm::sys::unicode::isPrintable(character))
      result += bytes;
    else if (bytes.size() == 1)
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    else
      result += fmt::format("\\u{{{:x}}}", character);
    text.remove_prefix(bytes.size());
  }
  return result;
}

std::string printableLines(std::string_view text) {
  return llvm::join(llvm::map_range(llvm::split(text, '\n'), printable), "\n");
}

std::string validText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

} // namespace eddy
