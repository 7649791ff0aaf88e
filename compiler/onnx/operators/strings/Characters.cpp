#include "compiler/onnx/operators/strings/Characters.h"

#include "runtime/Utf8.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Unicode.h>

namespace eddy::importer {
namespace {

/// Each character that has another as its folded case, with that one.
llvm::ArrayRef<std::pair<int32_t, int32_t>> foldings() {
  static const auto all = [] {
    std::vector<std::pair<int32_t, int32_t>> pairs;
    for (int32_t character = 0; character <= runtime::kLastCharacter; ++character)
      if (int32_t folded = llvm::sys::unicode::foldCharSimple(character); folded != character)
        pairs.emplace_back(character, folded);
    return pairs;
  }();
  return all;
}

} // namespace

std::optional<Characters> Characters::named(llvm::StringRef name) {
  using namespace std::string_view_literals;
  // The first and last character of each range.
  std::string_view ends = llvm::StringSwitch<std::string_view>(name)
                              .Case("alnum", "09AZaz")
                              .Case("alpha", "AZaz")
                              .Case("ascii", "\0\x7F"sv)
                              .Case("blank", "\t\t  ")
                              .Case("cntrl", "\0\x1F\x7F\x7F"sv)
                              .Case("digit", "09")
                              .Case("graph", "!~")
                              .Case("lower", "az")
                              .Case("print", " ~")
                              .Case("punct", "!/:@[`{~")
                              .Case("space", "\t\r  ")
                              .Case("upper", "AZ")
                              .Case("word", "09AZ__az")
                              .Case("xdigit", "09AFaf")
                              .Default("");
  Characters characters;
  for (size_t at = 0; at < ends.size(); at += 2)
    characters.add({ends[at], ends[at + 1]});
  return ends.empty() ? std::nullopt : std::optional(characters);
}

void Characters::add(const Characters &others) {
  for (Range range : others.sorted) {
    auto *first =
        llvm::partition_point(sorted, [&](Range own) { return own.second + 1 < range.first; });
    auto *last = first;
    for (; last != sorted.end() && last->first <= range.second + 1; ++last)
      range = {std::min(range.first, last->first), std::max(range.second, last->second)};
    sorted.insert(sorted.erase(first, last), range);
  }
}

bool Characters::contains(int32_t character) const {
  const auto *range = std::ranges::lower_bound(sorted, character, {}, &Range::second);
  return range != sorted.end() && range->first <= character;
}

Characters Characters::complement() const {
  Characters rest;
  int32_t next = 0;
  for (auto [first, last] : sorted) {
    if (first > next)
      rest.sorted.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= runtime::kLastCharacter)
    rest.sorted.emplace_back(next, runtime::kLastCharacter);
  return rest;
}

Characters Characters::withOtherCases() const {
  Characters all = *this;
  for (auto [character, folded] : foldings())
    if (contains(character))
      all.add({folded, folded});
  for (auto [character, folded] : foldings())
    if (all.contains(folded))
      all.add({character, character});
  return all;
}

} // namespace eddy::importer
