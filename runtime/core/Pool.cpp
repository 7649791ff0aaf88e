#include "runtime/core/Pool.h"

#include "runtime/core/Core.h"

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
  int64_t capacity = capacityFor(bytes);
  int64_t total = kBlockHeaderBytes + capacity;
  if (total > limit - heldBytes)
    return EDDY_MEMORY_LIMIT;
  auto *block = static_cast<Header *>(allocator.allocate(allocator.user, total, alignof(Header)));
  if (!block)
    return EDDY_OUT_OF_MEMORY;
  heldBytes += total;
  block->capacity = capacity;
  block->sizeClass = sizeClassOf(bytes);
  block->epoch = epoch;
  block->nextInPool = blocks;
  blocks = block;
  putBack(block);
  return EDDY_OK;
}

eddy_status Pool::refill(int64_t bytes) {
  // Nothing is stale before the first run, or on a GPU, where each run has a new pool.
  if (epoch > 0 && !keepsStale)
    shedStaleBlocks(footprintOf(bytes));
  if (tryRefill(bytes) == EDDY_OK)
    return EDDY_OK;
  discard(INT64_MAX, INT64_MAX);
  releaseDiscarded();
  return tryRefill(bytes);
}

void Pool::shedStaleBlocks(int64_t newBytes) {
  // A quarter may be stale, and another may be added before the next look. So the walks over all
  // blocks take amortised constant time, and a small pool never makes one.
  constexpr int64_t kSlackBytes = 1 << 20;
  recentBytes += newBytes;
  if (recentBytes <= kSlackBytes + (largestRunBytes / 4))
    return;
  recentBytes = 0;
  int64_t runBytes = 0;
  int64_t staleBytes = 0;
  for (Header *block = blocks; block; block = block->nextInPool) {
    if (block->lastEpoch() == epoch)
      runBytes += block->totalBytes();
    else if (block->isFree())
      staleBytes += block->totalBytes();
  }
  largestRunBytes = runBytes > largestRunBytes ? runBytes : largestRunBytes;
  int64_t excess = runBytes + newBytes + staleBytes - largestRunBytes - (largestRunBytes / 4);
  // What this run has taken stays, so that an equal run finds all that it needs. An output's block
  // is free again two runs after it was taken.
  constexpr int64_t kAges[] = {64, 8, 2, 0};
  for (int64_t age : kAges)
    excess = discard(excess, epoch - age);
  releaseDiscarded();
}

int64_t Pool::discard(int64_t bytes, int64_t firstKeptEpoch) {
  for (int sizeClass = kSizeClasses - 1; sizeClass >= 0; --sizeClass)
    for (Header **link = &freeLists[sizeClass]; *link && bytes > 0;) {
      Header *block = *link;
      if (block->lastEpoch() >= firstKeptEpoch) {
        link = &block->next;
        continue;
      }
      *link = block->next;
      block->epoch = kDiscarded;
      bytes -= block->totalBytes();
    }
  return bytes;
}

void Pool::releaseDiscarded() {
  for (Header **link = &blocks; *link;) {
    Header *block = *link;
    if (block->epoch != kDiscarded) {
      link = &block->nextInPool;
      continue;
    }
    *link = block->nextInPool;
    int64_t total = block->totalBytes();
    heldBytes -= total;
    unpoison(block, total);
    allocator.release(allocator.user, block, total);
  }
}

void Pool::retire(Block *released) {
  constexpr int64_t kLargeBytes = 256 << 10;
  if (!released || --released->count > 0)
    return;
  Header *block = header(released);
  free(block);
  if (!returnsOutgrown || block->capacity < kLargeBytes)
    return;
  freeLists[block->sizeClass] = block->next;
  block->epoch = kDiscarded;
  releaseDiscarded();
}

void Pool::sweepEpoch() {
  for (Header *block = blocks; block; block = block->nextInPool)
    if (block->epoch == epoch)
      putBack(block);
}

void Pool::destroy() {
  for (Header *block = blocks; block; block = block->nextInPool)
    block->epoch = kDiscarded;
  releaseDiscarded();
}

[[gnu::noinline]] static Block *allocateSlowly(Core &core, int64_t bytes) {
  if (bytes < 0 || bytes > Pool::kMaxBytes)
    fail(core, EDDY_OUT_OF_MEMORY, "out of memory: a tensor is too large to address");
  eddy_status status = core.pool.refill(bytes);
  if (status == EDDY_MEMORY_LIMIT)
    fail(core, status, "the memory limit of {} bytes leaves no room for {} more",
         core.options.memory_limit, bytes);
  if (status != EDDY_OK)
    fail(core, status, "out of memory: cannot allocate {} bytes", bytes);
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

Storage roomToGrow(Core &core, Block *owner, void *data, int64_t bytes, int64_t newBytes,
                   bool appends) {
  if (Header *block = header(owner); block && newBytes >= 0) {
    int64_t offset = static_cast<char *>(data) - block->data();
    bool isUnseen = block->count == 1 || (appends && offset + bytes == block->usedBytes);
    if (isUnseen && newBytes <= block->capacity - offset) {
      unpoison(static_cast<char *>(data) + bytes, newBytes - bytes);
      block->usedBytes = offset + newBytes;
      return {owner, data};
    }
  }
  bool doubles = newBytes > bytes && newBytes / 2 < bytes && bytes <= Pool::kMaxBytes / 2;
  Header *grown = header(eddy_rt_allocate(&core, doubles ? 2 * bytes : newBytes));
  grown->usedBytes = newBytes;
  poison(grown->data() + newBytes, grown->capacity - newBytes);
  return {grown, grown->data()};
}

static Block *moveInto(Storage grown, State *state, Block *owner, void *data, int64_t bytes) {
  if (grown.owner == owner)
    return owner;
  if (bytes > 0)
    memcpy(grown.data, data, bytes);
  coreOf(state).pool.retire(owner);
  return grown.owner;
}

Block *eddy_rt_grow(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes) {
  Storage room = roomToGrow(coreOf(state), owner, data, bytes, newBytes, /*appends=*/false);
  return moveInto(room, state, owner, data, bytes);
}

Block *eddy_rt_append(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes) {
  Storage room = roomToGrow(coreOf(state), owner, data, bytes, newBytes, /*appends=*/true);
  return moveInto(room, state, owner, data, bytes);
}

Block *eddy_rt_record(State *state, int64_t owners, int64_t bytes) {
  Header *record = header(eddy_rt_allocate(state, bytes));
  record->length = owners;
  record->stride = kFieldBytes;
  for (int64_t entry = 0; entry < owners; ++entry)
    record->held(entry) = nullptr;
  return record;
}

} // namespace eddy::runtime
