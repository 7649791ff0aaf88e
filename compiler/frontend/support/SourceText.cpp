#include "compiler/frontend/support/SourceText.h"

#include "compiler/frontend/support/Limits.h"
#include "dialects/support/Error.h"
#include "runtime/core/Utf8.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

namespace eddy::importer {
namespace {

/// A subgraph opens two, and a few more lie around and within the graphs.
constexpr size_t kMaxOpenBrackets = 2 * kMaxNesting + 16;
constexpr llvm::StringLiteral kOpening = "([{<", kClosing = ")]}>";

class Cleaner {
public:
  explicit Cleaner(llvm::StringRef content) : rest(content) { text.reserve(content.size()); }

  std::string run(llvm::StringRef commentStart) && {
    while (!rest.empty()) {
      if (rest.starts_with(commentStart))
        copyComment();
      else if (rest.starts_with("\""))
        copyString();
      else
        copyCode();
    }
    return std::move(text);
  }

private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw Error("line {}, column {}: {}", llvm::count(text, '\n') + 1,
                text.size() - text.rfind('\n'), problem);
  }

  /// Copies one byte, or a line end. In a string, a carriage return on its own is data.
  char copy(bool isInString = false) {
    char byte = rest.starts_with("\r\n") || (rest[0] == '\r' && !isInString) ? '\n' : rest[0];
    if (byte == '\0')
      refuse("there is a NUL byte; the file is damaged, or is not UTF-8 text");
    rest = rest.drop_front(rest.starts_with("\r\n") ? 2 : 1);
    text += byte;
    return byte;
  }

  void copyComment() {
    while (!rest.empty() && copy() != '\n') {
    }
  }

  void copyString() {
    for (copy(); !rest.empty();) {
      char byte = copy(/*isInString=*/true);
      if (byte == '"')
        return;
      if (byte == '\\' && !rest.empty())
        copy(/*isInString=*/true);
    }
  }

  void copyCode() {
    char byte = rest[0];
    if (byte != '\0' && !llvm::isPrint(byte) && !llvm::isSpace(byte))
      refuseCharacter();
    if (kOpening.contains(byte))
      open += byte;
    else if (size_t kind = kClosing.find(byte); kind != llvm::StringRef::npos)
      close(kOpening[kind]);
    if (open.size() > kMaxOpenBrackets)
      refuse(fmt::format("brackets nest more than {} deep; subgraphs may nest {} deep",
                         kMaxOpenBrackets, kMaxNesting));
    copy();
  }

  /// The arrows `->` and `=>` close nothing.
  void close(char opening) {
    if (open.ends_with(opening) && !(opening == '<' && llvm::StringRef("-=").contains(text.back())))
      open.pop_back();
  }

  [[noreturn]] void refuseCharacter() const {
    if (rest.starts_with("\x1b["))
      refuse("there is a terminal's colour code; save the text without colours");
    int32_t character = runtime::decodeUtf8(rest.data(), rest.size());
    if (character < 0)
      refuse("the text is not UTF-8");
    refuse(
        fmt::format("the character U+{:04X} may stand only in a string or a comment", character));
  }

  llvm::StringRef rest;
  std::string text;
  std::string open;
};

} // namespace

std::string cleanSourceText(llvm::StringRef content, llvm::StringRef commentStart) {
  if (llvm::hasUTF16ByteOrderMark({content.data(), content.size()}))
    throw Error("the file is saved as UTF-16; save it as UTF-8");
  content.consume_front("\xEF\xBB\xBF");
  return Cleaner(content).run(commentStart);
}

} // namespace eddy::importer
