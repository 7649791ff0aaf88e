// A string in a tensor is a handle, and equal strings have equal handles. The model's constants
// come first, starting with the empty string. A run numbers its own strings on from there.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/eddy.h"

namespace eddy::runtime {

struct Context;

struct ConstantStrings {
  int64_t count;
  /// Where each string starts in `bytes`, and where the last one ends.
  const int64_t *starts;
  const char *bytes;
  /// The handles, by the lengths and then the bytes of their strings.
  const int64_t *sorted;
};

/// The strings of one run. It starts as zeros.
struct StringPool {
  /// The newest of its blocks, each of which holds the one before.
  Block *memory;
  char *room;
  uint64_t roomBytes;

  eddy_string *entries;
  int64_t count;
  int64_t capacity;
  /// An open hash table of `2 * capacity` handles, with 0 for none.
  int64_t *buckets;
};

/// The handle of a string whose bytes stay where they are until the run ends.
extern "C" int64_t eddy_rt_intern(Context &context, const eddy_string &text);

/// Memory in which to write a string of at most `bytes` bytes, for `internWritten`.
char *roomForString(Context &context, uint64_t bytes);
int64_t internWritten(Context &context, size_t length);

} // namespace eddy::runtime
