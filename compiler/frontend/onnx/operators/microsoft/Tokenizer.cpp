// The tokeniser that scikit-learn's text vectorisers are converted to.

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"
#include "compiler/frontend/onnx/operators/strings/Automaton.h"

namespace eddy::importer::microsoft {
namespace {

using enum ElementType;

/// Each takes a frame of the stack.
constexpr int64_t kMostSeparators = 64;

/// The automata one after another, and how many of them are separators.
std::pair<Tensor, int64_t> readPatterns(const Node &node) {
  std::vector<std::string> patterns;
  if (node.has("separators"))
    llvm::append_range(patterns, node.attribute("separators").strings());
  auto separators = std::ssize(patterns);
  if (!node.has("separators") && node.has("tokenexp") && !node.attribute("tokenexp").s().empty())
    patterns = {node.attribute("tokenexp").s()};
  if (patterns.empty() || separators > kMostSeparators)
    reject("it needs a tokenexp, or from 1 to {} separators", kMostSeparators);
  if (patterns == std::vector<std::string>{separators > 0 ? "" : "."}) {
    patterns = {"(?s)."};
    separators = 0;
  }
  std::vector<int32_t> automata;
  for (const std::string &pattern : patterns)
    llvm::append_range(automata, attributed([&] { return buildAutomaton(parseRegex(pattern)); }));
  return {tableOf(automata, Int32), separators};
}

Tensor expandTokenizer(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() != 1 && x.rank() != 2)
    fault("X must have rank 1 or 2, not {}", x.rank());
  if (node.integer("mincharnum") < 1)
    reject("'mincharnum' must be positive");
  auto [automata, separators] = readPatterns(node);
  llvm::SmallVector<mlir::Value> arguments{x.value(), x.count().value(), automata.value()};
  arguments.append(valuesOf({separators, node.integer("mincharnum")}));
  Tensor counts = routine("string_count_tokens", arguments, x.shape(), Int64)[0];
  Scalar width = max(reduceAll(Combine::Max, x.shape(), Int64, counts), 0);
  assumeWithin(width, 0, kMaxSize);
  arguments.push_back(width.value());
  Tensor tokens = routine("string_tokens", arguments, joined(x.shape(), width), String)[0];

  auto text = [](llvm::StringRef own) {
    return Scalar(Scalar(ConstantStrings::handleOf(own.str())).value(), String);
  };
  int64_t marks = node.flag("mark") ? 1 : 0;
  return map(joined(x.shape(), select(width == 0, 0, width + 2 * marks)), String, [&](Scalars i) {
    Scalar place = i.back() - marks, count = counts(i.drop_back()),
           filler = text(node.attribute("pad_value").s());
    if (marks)
      filler = select(place < 0, text("\x02"), select(place == count, text("\x03"), filler));
    return ifElse(
        place >= 0 && place < count, [&] { return tokens(joined(i.drop_back(), place)); },
        [&] { return filler; });
  });
}

} // namespace

void addTokenizer(Registry &registry) {
  OpSchema schema = withAttributes(declare("Tokenizer", {"X:S"}, {"Y:S"}), AttributeProto::INT,
                                   {"mark!", "mincharnum!"});
  add(registry,
      withAttributes(schema, AttributeProto::STRING, {"pad_value!", "tokenexp"})
          .Attr("separators", "", AttributeProto::STRINGS, false),
      expandTokenizer,
      "patterns as in RegexFullMatch; an input without strings also gains an axis");
}

} // namespace eddy::importer::microsoft
