#include "runtime/core/Strings.h"

#include "runtime/core/Context.h"
#include "runtime/core/Random.h"

#include <string.h>

namespace eddy::runtime {
namespace {

constexpr int64_t kFirstCapacity = 32;
constexpr size_t kLeastRoomBytes = 4000;
constexpr int64_t kNotFound = -1;

int compare(eddy_string lhs, eddy_string rhs) {
  if (lhs.length != rhs.length)
    return lhs.length < rhs.length ? -1 : 1;
  return memcmp(lhs.data, rhs.data, lhs.length);
}

int64_t findConstant(const Context &context, eddy_string text) {
  const ConstantStrings &constants = context.model->strings;
  for (int64_t low = 0, high = constants.count; low < high;) {
    int64_t middle = (low + high) / 2;
    int order = compare(text, stringOf(context, constants.sorted[middle]));
    if (order == 0)
      return constants.sorted[middle];
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return kNotFound;
}

/// Starts from an address, so that nobody can prepare inputs that collide.
uint64_t hashOf(const Context &context, eddy_string text) {
  uint64_t hash = scramble(reinterpret_cast<uint64_t>(&context) + text.length);
  for (size_t at = 0; at < text.length; at += sizeof hash) {
    uint64_t word = 0;
    memcpy(&word, text.data + at, text.length - at < sizeof word ? text.length - at : sizeof word);
    hash = scramble(hash ^ word);
  }
  return hash;
}

/// The bucket that holds the string's handle, or the empty one where it belongs.
int64_t &bucketOf(Context &context, eddy_string text) {
  StringPool &pool = context.strings;
  for (uint64_t position = hashOf(context, text);; ++position) {
    int64_t &bucket = pool.buckets[position & (2 * pool.capacity - 1)];
    if (bucket == 0 || compare(text, stringOf(context, bucket)) == 0)
      return bucket;
  }
}

/// Memory that lasts until the run ends.
template <typename T>
T *reserve(Context &context, uint64_t count) {
  auto bytes = static_cast<int64_t>(kFieldBytes + count * sizeof(T));
  Header *block = header(eddy_rt_record(&context, 1, bytes));
  block->held(0) = context.strings.memory;
  context.strings.memory = block;
  return reinterpret_cast<T *>(block->data() + kFieldBytes);
}

void doubleCapacity(Context &context) {
  StringPool &pool = context.strings;
  const eddy_string *old = pool.entries;
  pool.capacity = pool.capacity ? 2 * pool.capacity : kFirstCapacity;
  pool.entries = reserve<eddy_string>(context, pool.capacity);
  pool.buckets = reserve<int64_t>(context, 2 * pool.capacity);
  memset(pool.buckets, 0, 2 * pool.capacity * sizeof(int64_t));
  for (int64_t entry = 0; entry < pool.count; ++entry) {
    pool.entries[entry] = old[entry];
    bucketOf(context, old[entry]) = context.model->strings.count + entry;
  }
}

} // namespace

int64_t eddy_rt_intern(Context &context, const eddy_string &text) {
  if (text.length == 0)
    return 0;
  if (int64_t handle = findConstant(context, text); handle != kNotFound)
    return handle;
  StringPool &pool = context.strings;
  if (pool.count == pool.capacity)
    doubleCapacity(context);
  int64_t &bucket = bucketOf(context, text);
  if (bucket == 0) {
    bucket = context.model->strings.count + pool.count;
    pool.entries[pool.count++] = text;
  }
  return bucket;
}

char *roomForString(Context &context, uint64_t bytes) {
  StringPool &pool = context.strings;
  if (!pool.room || bytes > pool.roomBytes) {
    pool.roomBytes = bytes > kLeastRoomBytes ? bytes : kLeastRoomBytes;
    pool.room = reserve<char>(context, pool.roomBytes);
  }
  return pool.room;
}

int64_t internWritten(Context &context, size_t length) {
  StringPool &pool = context.strings;
  int64_t known = pool.count;
  int64_t handle = eddy_rt_intern(context, {pool.room, length});
  if (pool.count > known) {
    pool.room += length;
    pool.roomBytes -= length;
  }
  return handle;
}

} // namespace eddy::runtime
