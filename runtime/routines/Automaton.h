// Deterministic automata over bytes, which the compiler builds from regular expressions.
#pragma once

#include <stdint.h>

namespace eddy::runtime {

/// All that an assertion asks about the byte before or after a position.
enum class Neighbour : uint8_t { None, Newline, Word, Other };

inline Neighbour neighbourOf(int byte) {
  bool isLetter = (byte | ' ') >= 'a' && (byte | ' ') <= 'z';
  if (isLetter || byte == '_' || (byte >= '0' && byte <= '9'))
    return Neighbour::Word;
  return byte == '\n' ? Neighbour::Newline : Neighbour::Other;
}

/// Its table follows it. A state is the position of its row there. The row starts with flags, and
/// has the next state at `columns[byte]`.
struct Automaton {
  /// The flag of a state that accepts ahead of this neighbour.
  static constexpr int32_t acceptsBefore(Neighbour next) { return 1 << static_cast<int>(next); }
  /// That of a state which leads to no match.
  static constexpr int32_t kDead = 1 << 4;

  const int32_t *table() const { return reinterpret_cast<const int32_t *>(this + 1); }
  const Automaton *next() const { return reinterpret_cast<const Automaton *>(table() + tableSize); }

  int32_t columns[256];
  /// By the neighbour before the match.
  int32_t starts[4];
  int32_t tableSize;
};

} // namespace eddy::runtime
