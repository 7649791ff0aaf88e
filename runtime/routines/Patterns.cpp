#include "runtime/routines/Patterns.h"

#include "runtime/core/Context.h"

#include <string.h>

namespace eddy::runtime {
namespace {

constexpr size_t kNoMatch = SIZE_MAX;

uint8_t byteAt(eddy_string text, size_t at) { return static_cast<uint8_t>(text.data[at]); }

/// Where the longest match from `start` on ends.
size_t endOfMatch(const Automaton &automaton, eddy_string text, size_t start) {
  Neighbour before = start == 0 ? Neighbour::None : neighbourOf(byteAt(text, start - 1));
  const int32_t *row = automaton.table() + automaton.starts[static_cast<int>(before)];
  size_t end = kNoMatch, at = start;
  for (; at < text.length && !(*row & Automaton::kDead); ++at) {
    if (*row & Automaton::acceptsBefore(neighbourOf(byteAt(text, at))))
      end = at;
    row = automaton.table() + row[automaton.columns[byteAt(text, at)]];
  }
  return *row & Automaton::acceptsBefore(Neighbour::None) ? at : end;
}

size_t nextCharacter(eddy_string text, size_t at) {
  do
    ++at;
  while (at < text.length && (byteAt(text, at) & 0xC0) == 0x80);
  return at;
}

template <typename Visit>
struct Tokeniser {
  bool isLongEnough(eddy_string text, size_t start, size_t end) const {
    for (int64_t count = 1; count < shortest && start < end; ++count)
      start = nextCharacter(text, start);
    return start < end;
  }

  void findMatches(eddy_string text, const Automaton &automaton) const {
    for (size_t at = 0; at < text.length;) {
      size_t end = endOfMatch(automaton, text, at);
      bool isToken = end != kNoMatch && isLongEnough(text, at, end);
      if (isToken)
        visit({text.data + at, end - at});
      at = isToken ? end : nextCharacter(text, at);
    }
  }

  void split(eddy_string text, const Automaton *automaton, int64_t separators) const {
    if (separators == 0)
      return visit(text);
    size_t start = 0;
    auto endPiece = [&](size_t end) {
      if (isLongEnough(text, start, end))
        split({text.data + start, end - start}, automaton->next(), separators - 1);
    };
    for (size_t at = 0; at < text.length;) {
      size_t end = endOfMatch(*automaton, text, at);
      if (end != kNoMatch)
        endPiece(at);
      // As in onnxruntime, an empty match swallows a character.
      at = end != kNoMatch && end > at ? end : nextCharacter(text, at);
      start = end != kNoMatch ? at : start;
    }
    endPiece(text.length);
  }

  int64_t shortest;
  Visit visit;
};

template <typename Visit>
void forEachToken(eddy_string text, const Automaton *automata, int64_t separators, int64_t shortest,
                  Visit visit) {
  Tokeniser<Visit> tokeniser{shortest, visit};
  if (separators == 0)
    tokeniser.findMatches(text, *automata);
  else
    tokeniser.split(text, automata, separators);
}

} // namespace

void eddy_rt_string_match(State *state, const int64_t *strings, int64_t count,
                          const Automaton *automaton, bool *matches) {
  for (int64_t index = 0; index < count; ++index) {
    eddy_string text = stringOf(contextOf(state), strings[index]);
    matches[index] = endOfMatch(*automaton, text, 0) == text.length;
  }
}

void eddy_rt_string_count_tokens(State *state, const int64_t *strings, int64_t count,
                                 const Automaton *automata, int64_t separators, int64_t shortest,
                                 int64_t *counts) {
  for (int64_t index = 0; index < count; ++index) {
    counts[index] = 0;
    forEachToken(stringOf(contextOf(state), strings[index]), automata, separators, shortest,
                 [&](eddy_string) { ++counts[index]; });
  }
}

void eddy_rt_string_tokens(State *state, const int64_t *strings, int64_t count,
                           const Automaton *automata, int64_t separators, int64_t shortest,
                           int64_t width, int64_t *tokens) {
  Context &context = contextOf(state);
  memset(tokens, 0, count * width * sizeof *tokens);
  for (int64_t index = 0; index < count; ++index) {
    int64_t *next = tokens + index * width;
    forEachToken(stringOf(context, strings[index]), automata, separators, shortest,
                 [&](eddy_string token) { *next++ = eddy_rt_intern(context, token); });
  }
}

} // namespace eddy::runtime
