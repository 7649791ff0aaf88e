#pragma once

#include "runtime/Linkage.h"
#include "runtime/Poison.h"
#include "runtime/eddy.h"

namespace eddy::runtime {

inline constexpr int64_t kPointerBytes = sizeof(void *);

/// What precedes a block's data.
struct alignas(kBlockHeaderBytes) Header : Block {
  /// The data starts with `length` entries of `stride` bytes, each of which starts with a block
  /// pointer that is null or owned.
  int64_t stride;
  int64_t capacity;
  int64_t sizeClass;
  /// The pool's epoch when the block was taken.
  int64_t epoch;
  /// In a free list, or in the list of blocks about to be freed.
  Header *next;
  Header *nextInPool;

  char *data() { return reinterpret_cast<char *>(this + 1); }
  Block *&held(int64_t entry) { return *reinterpret_cast<Block **>(data() + (entry * stride)); }
};
static_assert(sizeof(Header) == kBlockHeaderBytes);

inline Header *header(const Block *block) {
  return static_cast<Header *>(const_cast<Block *>(block));
}

/// A context's memory. Freed blocks wait in one list per size, so a run that needs the same sizes
/// as an earlier one does not call the allocator.
class Pool {
public:
  /// More than any address space holds, and small enough to double without overflow.
  static constexpr int64_t kMaxBytes = int64_t{1} << 56;

  void initialize(const eddy_allocator &source, int64_t byteLimit) {
    allocator = source;
    limit = byteLimit;
  }

  /// Returns a waiting block for at most `kMaxBytes`, or null.
  Header *reuse(int64_t bytes) {
    Header *&first = freeLists[sizeClassOf(bytes)];
    Header *block = first;
    if (block) {
      first = block->next;
      unpoison(block, kBlockHeaderBytes + bytes);
      block->count = 1;
      block->epoch = epoch;
    }
    return block;
  }

  /// Gets a block from the allocator, so that `reuse(bytes)` succeeds.
  eddy_status refill(int64_t bytes);

  /// Drops one count of a block that may be null.
  void release(Block *block) {
    if (block && --block->count == 0)
      free(header(block));
  }

  /// Takes back a block without counts, and releases what it holds.
  void free(Header *block) {
    if (block->length == 0)
      putBack(block);
    else
      freeNested(block);
  }

  void beginEpoch() { ++epoch; }
  /// Takes back every block taken since `beginEpoch`, whatever its count.
  void sweepEpoch();
  /// Returns all memory to the allocator.
  void destroy();

private:
  static constexpr int64_t kFree = -1;
  static constexpr int kUnitShift = 6;
  static constexpr int kSizeClasses = 200;

  /// Sizes go up by one unit to eight units, and from there in four steps per doubling.
  static int stepShift(uint64_t units) { return 61 - __builtin_clzll(units | 4); }
  static uint64_t unitsBelow(int64_t bytes) { return (bytes - (bytes > 0)) >> kUnitShift; }
  static int64_t sizeClassOf(int64_t bytes) {
    uint64_t units = unitsBelow(bytes);
    int64_t shift = stepShift(units);
    return (4 * shift) + static_cast<int64_t>(units >> shift);
  }

  void putBack(Header *block) {
    block->epoch = kFree;
    block->length = 0;
    block->next = freeLists[block->sizeClass];
    freeLists[block->sizeClass] = block;
    poison(&block->count, sizeof block->count);
    poison(block->data(), block->capacity);
  }

  void freeNested(Header *block);
  eddy_status tryRefill(int64_t bytes);
  /// Returns the waiting blocks to the allocator.
  void trim();

  int64_t epoch;
  Header *freeLists[kSizeClasses];
  Header *blocks;
  int64_t heldBytes;
  int64_t limit;
  eddy_allocator allocator;
};

} // namespace eddy::runtime
