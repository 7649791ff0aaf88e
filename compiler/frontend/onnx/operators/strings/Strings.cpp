// Operators on text.

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Search.h"
#include "compiler/frontend/onnx/operators/strings/Automaton.h"
#include "compiler/frontend/onnx/operators/strings/TfIdf.h"
#include "runtime/routines/Text.h"

#include <clocale>
#include <cwctype>

namespace eddy::importer {
namespace {

using enum ElementType;
using Replacements = std::vector<runtime::Replacement>;

/// Calls a routine that takes strings and their count first.
Tensor stringRoutine(const std::string &name, const Tensor &strings, mlir::ValueRange rest,
                     Scalars shape, ElementType type) {
  llvm::SmallVector<mlir::Value> arguments{strings.value(), strings.count().value()};
  llvm::append_range(arguments, rest);
  return routine("string_" + name, arguments, shape, type)[0];
}

Tensor expandStringConcat(Node &node) {
  Shape shape = broadcastShapes(node.input(0).shape(), node.input(1).shape());
  return routine("string_concat",
                 {stretch(node.input(0), shape).value(), stretch(node.input(1), shape).value(),
                  product(shape).value()},
                 shape, String)[0];
}

Data expandStringSplit(Node &node) {
  Tensor x = node.input(0);
  int64_t maxSplits = node.integer("maxsplit", -1);
  Shape settings{node.has("delimiter") ? ConstantStrings::handleOf(node.attribute("delimiter").s())
                                       : 0,
                 maxSplits < 0 ? INT64_MAX : maxSplits};
  Tensor counts = stringRoutine("count_parts", x, valuesOf(settings), x.shape(), Int64);
  Scalar width = max(reduceAll(Combine::Max, x.shape(), Int64, counts), 0);
  assumeWithin(width, 0, kMaxSize);
  return {stringRoutine("split", x, valuesOf(joined(settings, width)), joined(x.shape(), width),
                        String),
          counts};
}

Tensor expandRegexFullMatch(Node &node) {
  Tensor x = node.input(0);
  const std::string &pattern = node.attribute("pattern").s();
  Tensor automaton =
      tableOf(attributed([&] { return buildAutomaton(parseRegex(pattern)); }), Int32);
  return stringRoutine("match", x, automaton.value(), x.shape(), Bool);
}

/// Unicode's mappings between single characters, as the compiler's C library has them.
Replacements caseTable(wint_t (*convert)(wint_t, locale_t)) {
  locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (!locale)
    reject("the compiler needs the locale C.UTF-8 to change the case of letters");
  Replacements table;
  for (int32_t character = 0; character <= runtime::kLastCharacter; ++character)
    if (auto other = static_cast<int32_t>(convert(character, locale)); other != character)
      table.push_back({character, other});
  freelocale(locale);
  return table;
}

const Replacements &toLowerCase() {
  static const Replacements table = caseTable(towlower_l);
  return table;
}

const Replacements &toUpperCase() {
  static const Replacements table = caseTable(towupper_l);
  return table;
}

Tensor changeCase(const Tensor &strings, const Replacements &table) {
  return stringRoutine("replace", strings,
                       {tableOf(table, Int32).value(), Scalar(table.size()).value()},
                       strings.shape(), String);
}

std::string changeCase(llvm::StringRef text, const Replacements &table) {
  std::string result(2 * text.size(), '\0');
  result.resize(runtime::replaceCharacters(text.data(), text.size(), table.data(),
                                           std::ssize(table), result.data()));
  return result;
}

/// Leaves one empty string if it leaves no word.
Tensor dropStopWords(const Node &node, const Tensor &words) {
  bool ignoresCase = !node.flag("is_case_sensitive");
  std::map<int64_t, int64_t> entries;
  for (const std::string &word : node.attribute("stopwords").strings())
    entries[ConstantStrings::handleOf(ignoresCase ? changeCase(word, toLowerCase()) : word)] = 0;
  Dictionary stopWords(entries);
  Tensor compared = ignoresCase ? changeCase(words, toLowerCase()) : words;

  Tensor positions = locateNonZero(map(words.shape(), ElementType::Int64, [&](Scalars i) {
    return stopWords.lookUp(compared(i), 1);
  }));
  Scalar count = positions.size(1);
  return map(max(count, 1), String, [&](Scalars i) {
    return ifElse(
        count > 0, [&] { return words(positions({0, i[0]})); },
        [] { return Scalar(0).to(String); });
  });
}

Tensor expandStringNormalizer(Node &node) {
  Tensor x = node.input(0);
  require(x.rank() == 1 || (x.rank() == 2 ? x.size(0) == 1 : Scalar(false)),
          "X must have the shape [C] or [1, C], but has {}", {x.shape()});
  llvm::StringRef locale = node.has("locale") ? llvm::StringRef(node.attribute("locale").s()) : "";
  if (locale.starts_with("tr") || locale.starts_with("az"))
    reject("the locale '{}' has its own rules for case, which are not supported", locale.str());
  llvm::StringRef action = node.choice("case_change_action", {"NONE", "LOWER", "UPPER"});

  Tensor words = reshape(x, x.size(-1));
  if (node.has("stopwords") && !node.attribute("stopwords").strings().empty())
    words = dropStopWords(node, words);
  if (action != "NONE")
    words = changeCase(words, action == "LOWER" ? toLowerCase() : toUpperCase());
  return x.rank() == 1 ? words : unsqueeze(words, 0);
}

} // namespace

void addStringOperators(Registry &registry) {
  registry.add("RegexFullMatch", expandRegexFullMatch,
               fmt::format("no `\\p`, `\\P` or `\\C`; an automaton of up to {} states",
                           kMaxAutomatonStates));
  registry.add("StringConcat", expandStringConcat);
  registry.add("StringNormalizer", expandStringNormalizer,
               "case changes one character at a time; no Turkish or Azerbaijani locale");
  registry.add("StringSplit", expandStringSplit, "only ASCII characters count as white space");
  registry.add("TfIdfVectorizer", expandTfIdfVectorizer);
}

} // namespace eddy::importer
