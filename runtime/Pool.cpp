#include "runtime/Pool.h"

#include "runtime/Core.h"

#include <string.h>

namespace eddy::runtime {

void Pool::freeNested(Header *block) {
  // Records can be nested a million deep, so the dying ones are queued in place of recursion.
  Header *dying = nullptr;
  for (;;) {
    for (int64_t entry = 0; entry < block->length; ++entry) {
      Header *held = header(block->held(entry));
      if (held && --held->count == 0) {
        held->next = dying;
        dying = held;
      }
    }
    putBack(block);
    if (!dying)
      return;
    block = dying;
    dying = block->next;
  }
}

eddy_status Pool::tryRefill(int64_t bytes) {
  uint64_t units = unitsBelow(bytes);
  int shift = stepShift(units);
  auto capacity = static_cast<int64_t>(((units >> shift) + 1) << (shift + kUnitShift));
  int64_t total = kBlockHeaderBytes + capacity;
  if (total > limit - heldBytes)
    return EDDY_MEMORY_LIMIT;
  auto *block = static_cast<Header *>(allocator.allocate(allocator.user, total, alignof(Header)));
  if (!block)
    return EDDY_OUT_OF_MEMORY;
  heldBytes += total;
  block->capacity = capacity;
  block->sizeClass = sizeClassOf(bytes);
  block->nextInPool = blocks;
  blocks = block;
  putBack(block);
  return EDDY_OK;
}

eddy_status Pool::refill(int64_t bytes) {
  if (tryRefill(bytes) == EDDY_OK)
    return EDDY_OK;
  trim();
  return tryRefill(bytes);
}

void Pool::trim() {
  memset(static_cast<void *>(freeLists), 0, sizeof freeLists);
  for (Header **link = &blocks; *link;) {
    Header *block = *link;
    if (block->epoch != kFree) {
      link = &block->nextInPool;
      continue;
    }
    *link = block->nextInPool;
    int64_t total = kBlockHeaderBytes + block->capacity;
    heldBytes -= total;
    unpoison(block, total);
    allocator.release(allocator.user, block, total);
  }
}

void Pool::sweepEpoch() {
  for (Header *block = blocks; block; block = block->nextInPool)
    if (block->epoch == epoch)
      putBack(block);
}

void Pool::destroy() {
  for (Header *block = blocks; block; block = block->nextInPool)
    block->epoch = kFree;
  trim();
}

[[gnu::noinline]] static Block *allocateSlowly(Core &core, int64_t bytes) {
  if (bytes < 0 || bytes > Pool::kMaxBytes)
    fail(core, EDDY_OUT_OF_MEMORY, "out of memory: a tensor is too large to address");
  eddy_status status = core.pool.refill(bytes);
  if (status == EDDY_MEMORY_LIMIT)
    fail(core, status, "the memory limit of %lu bytes leaves no room for %ld more",
         core.options.memory_limit, bytes);
  if (status != EDDY_OK)
    fail(core, status, "out of memory: cannot allocate %ld bytes", bytes);
  return core.pool.reuse(bytes);
}

Block *eddy_rt_allocate(State *state, int64_t bytes) {
  Core &core = coreOf(state);
  if (static_cast<uint64_t>(bytes) <= Pool::kMaxBytes)
    if (Header *block = core.pool.reuse(bytes))
      return block;
  return allocateSlowly(core, bytes);
}

void eddy_rt_free(State *state, Block *block) { coreOf(state).pool.free(header(block)); }

Storage roomToGrow(Core &core, Block *owner, void *data, int64_t bytes, int64_t newBytes) {
  if (owner && owner->count == 1 && newBytes >= 0) {
    int64_t offset = static_cast<char *>(data) - header(owner)->data();
    if (newBytes <= header(owner)->capacity - offset) {
      unpoison(static_cast<char *>(data) + bytes, newBytes - bytes);
      return {owner, data};
    }
  }
  bool doubles = newBytes >= 0 && newBytes / 2 < bytes;
  Header *grown = header(eddy_rt_allocate(&core, doubles ? 2 * bytes : newBytes));
  poison(grown->data() + newBytes, grown->capacity - newBytes);
  return {grown, grown->data()};
}

Storage eddy_rt_grow(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes) {
  Storage grown = roomToGrow(coreOf(state), owner, data, bytes, newBytes);
  if (grown.owner == owner)
    return grown;
  if (bytes > 0)
    memcpy(grown.data, data, bytes);
  coreOf(state).pool.release(owner);
  return grown;
}

Block *eddy_rt_record(State *state, int64_t owners, int64_t bytes) {
  Header *record = header(eddy_rt_allocate(state, bytes));
  record->length = owners;
  record->stride = kPointerBytes;
  for (int64_t entry = 0; entry < owners; ++entry)
    record->held(entry) = nullptr;
  return record;
}

} // namespace eddy::runtime
