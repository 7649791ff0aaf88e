// The allocator of a context whose caller gives it one stretch of memory.
#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

/// Free memory. The runtime asks only for multiples of its alignment.
struct alignas(kBlockHeaderBytes) Gap {
  size_t bytes;
  /// At a higher address.
  Gap *next;

  char *end() { return reinterpret_cast<char *>(this) + bytes; }
};

/// The list starts with a gap of no bytes, which stays.
void *take(void *list, size_t bytes, size_t) {
  for (Gap *before = static_cast<Gap *>(list), *gap; (gap = before->next); before = gap) {
    if (gap->bytes < bytes)
      continue;
    before->next = gap->next;
    if (gap->bytes > bytes) {
      before->next = gap + (bytes / sizeof(Gap));
      *before->next = {gap->bytes - bytes, gap->next};
    }
    return gap;
  }
  return nullptr;
}

void absorbNext(Gap &gap) {
  if (gap.end() == reinterpret_cast<char *>(gap.next))
    gap = {gap.bytes + gap.next->bytes, gap.next->next};
}

void giveBack(void *list, void *memory, size_t bytes) {
  auto *before = static_cast<Gap *>(list), *freed = static_cast<Gap *>(memory);
  while (before->next && before->next < freed)
    before = before->next;
  *freed = {bytes, before->next};
  before->next = freed;
  absorbNext(*freed);
  absorbNext(*before);
}

} // namespace

eddy_allocator allocatorOver(void *arena, size_t bytes) {
  size_t skipped = -reinterpret_cast<uintptr_t>(arena) % alignof(Gap);
  if (bytes < skipped + (2 * sizeof(Gap)))
    return {};
  auto *list = reinterpret_cast<Gap *>(static_cast<char *>(arena) + skipped);
  list[0] = {0, list + 1};
  list[1] = {__builtin_align_down(bytes - skipped, alignof(Gap)) - sizeof(Gap), nullptr};
  return {take, giveBack, list};
}

} // namespace eddy::runtime
