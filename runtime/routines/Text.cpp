#include "runtime/routines/Text.h"

#include "runtime/core/Context.h"

#include <string.h>

namespace eddy::runtime {
namespace {

bool isSpace(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

template <typename Visit>
void forEachWord(eddy_string text, int64_t maxSplits, Visit visit) {
  const char *end = text.data + text.length;
  while (end != text.data && isSpace(end[-1]))
    --end;
  for (const char *at = text.data; at != end; --maxSplits) {
    while (isSpace(*at))
      ++at;
    const char *start = at;
    while (at != end && (maxSplits == 0 || !isSpace(*at)))
      ++at;
    visit({start, static_cast<size_t>(at - start)});
  }
}

template <typename Visit>
void forEachPart(eddy_string text, eddy_string delimiter, int64_t maxSplits, Visit visit) {
  // The empty string has no words, and as in onnxruntime no parts either.
  if (delimiter.length == 0 || text.length == 0)
    return forEachWord(text, maxSplits, visit);
  for (size_t length = 0; maxSplits > 0 && length + delimiter.length <= text.length;) {
    if (text.data[length] != *delimiter.data ||
        memcmp(text.data + length, delimiter.data, delimiter.length) != 0) {
      ++length;
      continue;
    }
    visit({text.data, length});
    text = {text.data + length + delimiter.length, text.length - length - delimiter.length};
    length = 0;
    --maxSplits;
  }
  visit(text);
}

bool precedes(eddy_string lhs, eddy_string rhs) {
  int order = memcmp(lhs.data, rhs.data, lhs.length < rhs.length ? lhs.length : rhs.length);
  return order < 0 || (order == 0 && lhs.length < rhs.length);
}

/// Unlike `qsort`, it never allocates.
template <typename Less>
void heapSort(int64_t *items, int64_t count, Less less) {
  auto sink = [&](int64_t item, int64_t hole, int64_t end) {
    for (int64_t child = 2 * hole + 1; child < end; hole = child, child = 2 * hole + 1) {
      child += child + 1 < end && less(items[child], items[child + 1]);
      if (!less(item, items[child]))
        break;
      items[hole] = items[child];
    }
    items[hole] = item;
  };
  for (int64_t parent = count / 2 - 1; parent >= 0; --parent)
    sink(items[parent], parent, count);
  for (int64_t end = count - 1; end > 0; --end) {
    int64_t displaced = items[end];
    items[end] = items[0];
    sink(displaced, 0, end);
  }
}

} // namespace

void eddy_rt_string_concat(State *state, const int64_t *heads, const int64_t *tails, int64_t count,
                           int64_t *results) {
  Context &context = contextOf(state);
  for (int64_t index = 0; index < count; ++index) {
    eddy_string head = stringOf(context, heads[index]);
    eddy_string tail = stringOf(context, tails[index]);
    char *room = roomForString(context, head.length + tail.length);
    memcpy(room, head.data, head.length);
    memcpy(room + head.length, tail.data, tail.length);
    results[index] = internWritten(context, head.length + tail.length);
  }
}

void eddy_rt_string_replace(State *state, const int64_t *strings, int64_t count,
                            const Replacement *table, int64_t tableSize, int64_t *results) {
  Context &context = contextOf(state);
  for (int64_t index = 0; index < count; ++index) {
    auto [data, length] = stringOf(context, strings[index]);
    char *room = roomForString(context, 2 * length);
    results[index] =
        internWritten(context, replaceCharacters(data, length, table, tableSize, room));
  }
}

void eddy_rt_string_rank(State *state, const int64_t *strings, int64_t count, int64_t *ranks) {
  Context &context = contextOf(state);
  Header *memory = header(eddy_rt_allocate(state, count * int64_t{sizeof(int64_t)}));
  auto *order = reinterpret_cast<int64_t *>(memory->data());
  for (int64_t index = 0; index < count; ++index)
    order[index] = index;
  heapSort(order, count, [&](int64_t lhs, int64_t rhs) {
    return precedes(stringOf(context, strings[lhs]), stringOf(context, strings[rhs]));
  });
  for (int64_t at = 0, rank = 0; at < count; ++at) {
    rank += at > 0 && strings[order[at]] != strings[order[at - 1]];
    ranks[order[at]] = rank;
  }
  eddy_rt_free(state, memory);
}

void eddy_rt_string_count_parts(State *state, const int64_t *strings, int64_t count,
                                int64_t delimiter, int64_t maxSplits, int64_t *counts) {
  Context &context = contextOf(state);
  for (int64_t index = 0; index < count; ++index) {
    counts[index] = 0;
    forEachPart(stringOf(context, strings[index]), stringOf(context, delimiter), maxSplits,
                [&](eddy_string) { ++counts[index]; });
  }
}

void eddy_rt_string_split(State *state, const int64_t *strings, int64_t count, int64_t delimiter,
                          int64_t maxSplits, int64_t width, int64_t *parts) {
  Context &context = contextOf(state);
  memset(parts, 0, count * width * sizeof *parts);
  for (int64_t index = 0; index < count; ++index) {
    int64_t *next = parts + index * width;
    forEachPart(stringOf(context, strings[index]), stringOf(context, delimiter), maxSplits,
                [&](eddy_string part) { *next++ = eddy_rt_intern(context, part); });
  }
}

} // namespace eddy::runtime
