// Routines on `count` strings, which they take and give as handles.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/core/Utf8.h"

namespace eddy::runtime {

/// A table of these is sorted by `from`.
struct Replacement {
  int32_t from, to;
};

/// Copies a text with some characters replaced, and returns its new length, which is at most twice
/// the old. Bytes that are not UTF-8 stay as they are.
inline size_t replaceCharacters(const char *text, size_t length, const Replacement *table,
                                int64_t tableSize, char *result) {
  size_t written = 0;
  for (size_t at = 0; at < length;) {
    int32_t character = decodeUtf8(text + at, length - at);
    if (character < 0) {
      result[written++] = text[at++];
      continue;
    }
    const Replacement *nearest = table;
    for (int64_t left = tableSize; left > 1; left -= left / 2)
      nearest += nearest[left / 2].from <= character ? left / 2 : 0;
    written += encodeUtf8(nearest->from == character ? nearest->to : character, result + written);
    at += utf8Length(character);
  }
  return written;
}

extern "C" {

void eddy_rt_string_concat(State *state, const int64_t *heads, const int64_t *tails, int64_t count,
                           int64_t *results);

void eddy_rt_string_replace(State *state, const int64_t *strings, int64_t count,
                            const Replacement *table, int64_t tableSize, int64_t *results);

/// Gives numbers that compare as the bytes of the strings do.
void eddy_rt_string_rank(State *state, const int64_t *strings, int64_t count, int64_t *ranks);

/// An empty delimiter stands for any run of white space.
void eddy_rt_string_count_parts(State *state, const int64_t *strings, int64_t count,
                                int64_t delimiter, int64_t maxSplits, int64_t *counts);
/// Gives `width` parts for each string, no fewer than it has, of which the last may be empty.
void eddy_rt_string_split(State *state, const int64_t *strings, int64_t count, int64_t delimiter,
                          int64_t maxSplits, int64_t width, int64_t *parts);
}

} // namespace eddy::runtime
