#include "compiler/frontend/onnx/operators/strings/Regex.h"

#include "dialects/support/Error.h"
#include "runtime/core/Utf8.h"

#include <llvm/ADT/StringExtras.h>

namespace eddy::importer {
namespace {

using enum Regex::Kind;

constexpr unsigned kMaxRepeats = 1000;
constexpr int kMaxGroupDepth = 500;

class Parser {
public:
  explicit Parser(llvm::StringRef pattern) : pattern(pattern), rest(pattern) {}

  Regex parse() {
    Regex regex = choice();
    if (!rest.empty())
      refuse("an unmatched ')'");
    return regex;
  }

private:
  struct Flags {
    bool ignoresCase = false;
    bool isMultiline = false;
    bool dotMatchesNewline = false;
  };

  [[noreturn]] void refuse(std::string_view what) const {
    throw Error("its pattern has {}, at byte {}", what, pattern.size() - rest.size());
  }

  Regex choice() {
    Regex result{Choice};
    do
      result.parts.push_back(sequence());
    while (rest.consume_front("|"));
    return result;
  }

  Regex sequence() {
    Regex result{Sequence};
    bool mayRepeat = false;
    while (!rest.empty() && rest[0] != '|' && rest[0] != ')') {
      std::optional<Regex> repeat = repetition();
      if (!repeat) {
        size_t before = result.parts.size();
        addAtoms(result.parts);
        mayRepeat |= result.parts.size() > before;
        continue;
      }
      if (!std::exchange(mayRepeat, false))
        refuse("a repetition of nothing, or of a repetition");
      // A lazy repetition matches the same whole strings.
      rest.consume_front("?");
      repeat->parts.push_back(std::move(result.parts.back()));
      result.parts.back() = std::move(*repeat);
    }
    return result;
  }

  std::optional<Regex> repetition() {
    auto times = [](int least, int most) { return Regex{Repeat, {}, {}, least, most}; };
    if (rest.consume_front("*"))
      return times(0, Regex::kUnbounded);
    if (rest.consume_front("+"))
      return times(1, Regex::kUnbounded);
    if (rest.consume_front("?"))
      return times(0, 1);
    // A brace that does not start a count is an ordinary character.
    llvm::StringRef text = rest;
    auto readCount = [&](unsigned &count) {
      bool hasLeadingZero = text.size() > 1 && text[0] == '0' && llvm::isDigit(text[1]);
      return !hasLeadingZero && !text.consumeInteger(10, count);
    };
    unsigned least = 0;
    if (!text.consume_front("{") || !readCount(least))
      return std::nullopt;
    unsigned most = least;
    bool isOpen = text.consume_front(",") && !readCount(most);
    if (!text.consume_front("}"))
      return std::nullopt;
    if (least > most || most > kMaxRepeats)
      refuse(fmt::format("counts that are out of order or above {}", kMaxRepeats));
    rest = text;
    return times(static_cast<int>(least), isOpen ? Regex::kUnbounded : static_cast<int>(most));
  }

  /// A quotation adds several, and a change of flags none.
  void addAtoms(std::vector<Regex> &atoms) {
    if (rest.consume_front("\\Q")) {
      while (!rest.empty() && !rest.consume_front("\\E"))
        atoms.push_back({Character, {}, single(character())});
    } else if (rest.consume_front("(")) {
      if (std::optional<Regex> inner = group())
        atoms.push_back(std::move(*inner));
    } else if (std::optional<Regex::Kind> kind = assertion()) {
      atoms.push_back({*kind});
    } else {
      atoms.push_back({Character, {}, characters()});
    }
  }

  std::optional<Regex::Kind> assertion() {
    for (auto [text, kind] : {std::pair{"^", flags.isMultiline ? LineStart : TextStart},
                              {"$", flags.isMultiline ? LineEnd : TextEnd},
                              {"\\A", TextStart},
                              {"\\z", TextEnd},
                              {"\\b", WordBoundary},
                              {"\\B", NoWordBoundary}})
      if (rest.consume_front(text))
        return kind;
    return std::nullopt;
  }

  std::optional<Regex> group() {
    Flags outer = flags;
    if (llvm::any_of(std::array{"?=", "?!", "?<=", "?<!"},
                     [&](const char *start) { return rest.starts_with(start); }))
      refuse("a look-around, which RE2's syntax lacks");
    if (rest.consume_front("?P<") || rest.consume_front("?<")) {
      rest = rest.drop_while([](char byte) { return !llvm::StringRef(">()").contains(byte); });
      if (!rest.consume_front(">"))
        refuse("a group's name without its '>'");
    } else if (rest.consume_front("?")) {
      readFlags();
      if (rest.consume_front(")"))
        return std::nullopt;
      if (!rest.consume_front(":"))
        refuse("an unknown flag");
    }
    if (++depth > kMaxGroupDepth)
      refuse(fmt::format("groups nested more than {} deep", kMaxGroupDepth));
    Regex inner = choice();
    if (!rest.consume_front(")"))
      refuse("an unmatched '('");
    --depth;
    flags = outer;
    return inner;
  }

  void readFlags() {
    for (bool isOn = true;;) {
      if (rest.consume_front("i"))
        flags.ignoresCase = isOn;
      else if (rest.consume_front("m"))
        flags.isMultiline = isOn;
      else if (rest.consume_front("s"))
        flags.dotMatchesNewline = isOn;
      else if (isOn && rest.consume_front("-"))
        isOn = false;
      else if (!rest.consume_front("U"))
        return;
    }
  }

  Characters characters() {
    if (rest.consume_front("."))
      return (flags.dotMatchesNewline ? Characters() : Characters('\n', '\n')).complement();
    if (rest.consume_front("["))
      return bracketed();
    std::optional<Characters> known = escapedClass();
    return known ? *known : single(escapedCharacter());
  }

  Characters bracketed() {
    bool isNegated = rest.consume_front("^");
    Characters all;
    do
      all.add(bracketedItem());
    while (!rest.consume_front("]"));
    return isNegated ? all.complement() : all;
  }

  Characters bracketedItem() {
    if (rest.starts_with("[:") && rest.substr(2).contains(":]")) {
      llvm::StringRef name;
      std::tie(name, rest) = rest.substr(2).split(":]");
      bool isNegated = name.consume_front("^");
      std::optional<Characters> known = Characters::named(name);
      if (!known)
        refuse(fmt::format("the unknown class '{}'", name.str()));
      return inAllowedCases(*known, isNegated);
    }
    if (std::optional<Characters> known = escapedClass())
      return *known;
    int32_t first = escapedCharacter();
    int32_t last = !rest.starts_with("-]") && rest.consume_front("-") ? escapedCharacter() : first;
    if (last < first)
      refuse("a range that runs backwards");
    return inAllowedCases({first, last});
  }

  std::optional<Characters> escapedClass() {
    if (rest.size() < 2 || rest[0] != '\\')
      return std::nullopt;
    char letter = llvm::toLower(rest[1]);
    if (letter == 'p')
      refuse("a Unicode class (\\p or \\P), which is not supported");
    if (rest[1] == 'C')
      refuse("a single byte (\\C), which is not supported");
    std::optional<Characters> known = Characters::named(letter == 'd'   ? "digit"
                                                        : letter == 'w' ? "word"
                                                        : letter == 's' ? "blank"
                                                                        : "");
    if (!known)
      return std::nullopt;
    if (letter == 's')
      for (char byte : {'\n', '\f', '\r'})
        known->add({byte, byte});
    bool isNegated = letter != rest[1];
    rest = rest.drop_front(2);
    return inAllowedCases(*known, isNegated);
  }

  int32_t escapedCharacter() {
    if (!rest.consume_front("\\"))
      return character();
    if (rest.consume_front("x{")) {
      int32_t code = number(16, 1, 8);
      if (!rest.consume_front("}"))
        refuse("a character's number without its '}'");
      return code;
    }
    if (rest.consume_front("x"))
      return number(16, 2, 2);
    // A single digit other than 0 would be a back reference.
    if (!rest.empty() && llvm::isDigit(rest[0]))
      return number(8, rest[0] == '0' ? 1 : 2, 3);
    int32_t letter = character();
    if (letter < 0x80 && !llvm::isAlpha(static_cast<char>(letter)))
      return letter;
    size_t control = std::u32string_view(U"afnrtv").find(letter);
    if (control == std::u32string_view::npos)
      refuse("an unknown escape");
    return "\a\f\n\r\t\v"[control];
  }

  int32_t number(unsigned radix, size_t leastDigits, size_t mostDigits) {
    llvm::StringRef digits = rest.take_front(mostDigits).take_while([&](char digit) {
      return llvm::hexDigitValue(digit) < radix;
    });
    int32_t code = 0;
    if (digits.size() < leastDigits || digits.getAsInteger(radix, code) ||
        code > runtime::kLastCharacter)
      refuse("a back reference or a malformed character number");
    rest = rest.drop_front(digits.size());
    return code;
  }

  int32_t character() {
    if (rest.empty())
      refuse("an unfinished class or escape");
    int32_t decoded = runtime::decodeUtf8(rest.data(), rest.size());
    if (decoded < 0)
      refuse("bytes that are not UTF-8");
    rest = rest.drop_front(runtime::utf8Length(decoded));
    return decoded;
  }

  Characters single(int32_t only) const { return inAllowedCases({only, only}); }

  Characters inAllowedCases(const Characters &given, bool isNegated = false) const {
    Characters all = flags.ignoresCase ? given.withOtherCases() : given;
    return isNegated ? all.complement() : all;
  }

  llvm::StringRef pattern, rest;
  Flags flags;
  int depth = 0;
};

} // namespace

Regex parseRegex(llvm::StringRef pattern) { return Parser(pattern).parse(); }

} // namespace eddy::importer
