// Thompson's construction, and then the subset construction.
#include "compiler/frontend/onnx/operators/strings/Automaton.h"

#include "dialects/support/Error.h"
#include "runtime/core/Utf8.h"
#include "runtime/routines/Automaton.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <bitset>
#include <map>

namespace eddy::importer {
namespace {

using enum Regex::Kind;
using runtime::Neighbour;

/// These bound the time that a pattern can take to compile.
constexpr size_t kMaxNodes = 200'000;
constexpr size_t kMaxVisits = 20'000'000;

[[noreturn]] void refuseAsTooLarge() {
  throw Error("its pattern is too complex for an automaton of {} states", kMaxAutomatonStates);
}

bool holds(Regex::Kind assertion, Neighbour before, Neighbour after) {
  using enum Neighbour;
  switch (assertion) {
  case TextStart:
    return before == None;
  case TextEnd:
    return after == None;
  case LineStart:
    return before == None || before == Newline;
  case LineEnd:
    return after == None || after == Newline;
  case WordBoundary:
    return (before == Word) != (after == Word);
  case NoWordBoundary:
    return (before == Word) == (after == Word);
  default:
    return true;
  }
}

/// A nondeterministic automaton. It is built from the back: each part is given the node after it.
class Nfa {
public:
  /// It takes a byte within a range (`Character`), passes if an assertion holds, or just passes.
  struct Node {
    Regex::Kind kind;
    llvm::SmallVector<int, 2> next;
    uint8_t first = 0, last = 0;
  };
  static constexpr int kMatch = 0;

  int add(const Regex &regex, int next) {
    switch (regex.kind) {
    case Character:
      return addChoice(regex.characters.ranges(),
                       [&](auto range) { return addRange(range, next); });
    case Choice:
      return addChoice(regex.parts, [&](const Regex &part) { return add(part, next); });
    case Sequence:
      for (const Regex &part : llvm::reverse(regex.parts))
        next = add(part, next);
      return next;
    case Repeat:
      return addRepeat(regex, next);
    default:
      hasAssertions = true;
      return addNode({regex.kind, {next}});
    }
  }

  std::vector<Node> nodes{Node{Choice}};
  bool hasAssertions = false;

private:
  int addNode(const Node &node) {
    if (nodes.size() == kMaxNodes)
      refuseAsTooLarge();
    nodes.push_back(node);
    return static_cast<int>(nodes.size()) - 1;
  }

  template <typename Options, typename Add>
  int addChoice(const Options &options, Add addOption) {
    return addNode({Choice, llvm::map_to_vector<2>(options, addOption)});
  }

  int addRepeat(const Regex &regex, int next) {
    int start = addNode({Choice, {next}});
    if (regex.most == Regex::kUnbounded) {
      int again = add(regex.parts[0], start);
      nodes[start].next.push_back(again);
    }
    for (int count = regex.least; count < regex.most; ++count)
      start = addNode({Choice, {next, add(regex.parts[0], start)}});
    for (int count = 0; count < regex.least; ++count)
      start = add(regex.parts[0], start);
    return start;
  }

  /// Where to cut a range whose encodings are not all the combinations of one range for each byte:
  /// the last character of the lower part.
  static std::optional<int32_t> cutOf(int32_t first, int32_t last) {
    for (int32_t longest : {0x7F, 0x7FF, 0xFFFF})
      if (first <= longest && longest < last)
        return longest;
    for (size_t trailing = 1; trailing < runtime::utf8Length(first); ++trailing) {
      int32_t low = (1 << (6 * trailing)) - 1;
      if ((first | low) < last && (first & low) != 0)
        return first | low;
      if ((first | low) < last && (last & low) != low)
        return (last & ~low) - 1;
    }
    return std::nullopt;
  }

  int addRange(Characters::Range range, int next) {
    auto [first, last] = range;
    if (std::optional<int32_t> cut = cutOf(first, last))
      return addNode({Choice, {addRange({first, *cut}, next), addRange({*cut + 1, last}, next)}});
    std::array<char, runtime::kLongestUtf8> lows{}, highs{};
    runtime::encodeUtf8(first, lows.data());
    for (size_t at : llvm::reverse(llvm::seq(runtime::encodeUtf8(last, highs.data()))))
      next = addNode(
          {Character, {next}, static_cast<uint8_t>(lows[at]), static_cast<uint8_t>(highs[at])});
    return next;
  }
};

class Determiniser {
public:
  explicit Determiniser(const Nfa &nfa) : nfa(nfa) { chooseColumns(); }

  std::vector<int32_t> run(int start) {
    for (auto [number, before] : llvm::enumerate(kNeighbours))
      automaton.starts[number] = rowOf({nfa.hasAssertions ? before : Neighbour::None, {start}});
    for (size_t done = 0; done < found.size(); ++done)
      addRow(*found[done]);
    automaton.tableSize = static_cast<int32_t>(table.size());
    auto header = std::bit_cast<std::array<int32_t, sizeof automaton / sizeof(int32_t)>>(automaton);
    table.insert(table.begin(), header.begin(), header.end());
    return std::move(table);
  }

private:
  static constexpr std::array kNeighbours{Neighbour::None, Neighbour::Newline, Neighbour::Word,
                                          Neighbour::Other};

  /// The nodes that the last byte has led to.
  using State = std::pair<Neighbour, llvm::SmallVector<int>>;

  Neighbour seenAs(int byte) const {
    return nfa.hasAssertions ? runtime::neighbourOf(byte) : Neighbour::None;
  }

  /// Neighbouring bytes that no node tells apart share a column.
  void chooseColumns() {
    std::bitset<257> startsColumn = 1;
    for (const Nfa::Node &node : nfa.nodes)
      if (node.kind == Character)
        startsColumn.set(node.first).set(node.last + 1);
    for (int byte = 0; byte < 256; ++byte) {
      if (startsColumn[byte] || seenAs(byte) != seenAs(byte - 1))
        examples.push_back(byte);
      automaton.columns[byte] = static_cast<int32_t>(examples.size());
    }
  }

  int32_t rowOf(const State &state) {
    auto [entry, isNew] = rows.try_emplace(state, found.size() * (1 + examples.size()));
    if (isNew)
      found.push_back(&entry->first);
    if (found.size() > kMaxAutomatonStates)
      refuseAsTooLarge();
    return entry->second;
  }

  void countVisits(size_t count) {
    visits += count;
    if (visits > kMaxVisits)
      refuseAsTooLarge();
  }

  /// The nodes that can be reached without taking a byte, and that take one or are the match.
  llvm::SmallVector<int> reachable(const State &state, Neighbour after) {
    llvm::SmallVector<int> pending = state.second;
    llvm::SmallVector<int> reached;
    llvm::DenseSet<int> seen;
    while (!pending.empty()) {
      int index = pending.pop_back_val();
      const Nfa::Node &node = nfa.nodes[index];
      countVisits(1);
      if (!seen.insert(index).second)
        continue;
      if (node.kind == Character || index == Nfa::kMatch)
        reached.push_back(index);
      else if (holds(node.kind, state.first, after))
        pending.append(node.next);
    }
    return reached;
  }

  void addRow(const State &state) {
    std::map<Neighbour, llvm::SmallVector<int>> reached;
    auto before = [&](Neighbour after) -> llvm::ArrayRef<int> {
      if (!reached.contains(after))
        reached[after] = reachable(state, after);
      countVisits(reached[after].size());
      return reached[after];
    };
    table.push_back(state.second.empty() ? runtime::Automaton::kDead : 0);
    for (Neighbour after : kNeighbours)
      if (llvm::is_contained(before(nfa.hasAssertions ? after : Neighbour::None), Nfa::kMatch))
        table.back() |= runtime::Automaton::acceptsBefore(after);
    for (int byte : examples) {
      llvm::SmallVector<int> next;
      for (int index : before(seenAs(byte)))
        if (const Nfa::Node &node = nfa.nodes[index]; node.first <= byte && byte <= node.last)
          next.append(node.next);
      llvm::sort(next);
      next.erase(llvm::unique(next), next.end());
      table.push_back(rowOf({seenAs(byte), next}));
    }
  }

  const Nfa &nfa;
  runtime::Automaton automaton{};
  std::vector<int32_t> table;
  /// One byte of each column.
  llvm::SmallVector<int> examples;
  std::map<State, int32_t> rows;
  std::vector<const State *> found;
  size_t visits = 0;
};

} // namespace

std::vector<int32_t> buildAutomaton(const Regex &regex) {
  Nfa nfa;
  int start = nfa.add(regex, Nfa::kMatch);
  return Determiniser(nfa).run(start);
}

} // namespace eddy::importer
