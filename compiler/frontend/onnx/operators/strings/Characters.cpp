#include "compiler/frontend/onnx/operators/strings/Characters.h"

#include "runtime/core/Utf8.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Unicode.h>

#include <map>

namespace eddy::importer {
namespace {

/// For each character that has several cases, all of them.
const std::map<int32_t, llvm::SmallVector<int32_t>> &cases() {
  static const auto all = [] {
    std::map<int32_t, llvm::SmallVector<int32_t>> byFolded, byCharacter;
    for (int32_t character = 0; character <= runtime::kLastCharacter; ++character)
      if (int32_t folded = llvm::sys::unicode::foldCharSimple(character); folded != character)
        byFolded.try_emplace(folded, 1, folded).first->second.push_back(character);
    for (const auto &[folded, group] : byFolded)
      for (int32_t character : group)
        byCharacter[character] = group;
    return byCharacter;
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
  for (auto [first, last] : sorted)
    for (const auto &[character, group] :
         llvm::make_range(cases().lower_bound(first), cases().upper_bound(last)))
      for (int32_t other : group)
        all.add({other, other});
  return all;
}

} // namespace eddy::importer
