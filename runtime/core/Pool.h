// The context's allocator of counted blocks.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/core/Poison.h"
#include "runtime/eddy.h"

namespace eddy::runtime {

/// What precedes a block's data.
struct alignas(kBlockHeaderBytes) Header : Block {
  union {
    /// The data starts with `length` entries of `stride` bytes, each of which starts with a block
    /// pointer that is null or owned.
    int64_t stride;
    /// For a tensor's elements: nothing that holds the block refers to data past this many bytes.
    int64_t usedBytes;
  };
  int64_t capacity;
  int64_t sizeClass;
  /// The pool's epoch when the block was last taken. A free block has its complement.
  int64_t epoch;
  /// In a free list, or in the list of blocks about to be freed.
  Header *next;
  Header *nextInPool;

  bool isFree() const { return epoch < 0; }
  int64_t lastEpoch() const { return isFree() ? ~epoch : epoch; }
  int64_t totalBytes() const { return kBlockHeaderBytes + capacity; }
  char *data() { return reinterpret_cast<char *>(this + 1); }
  Block *&held(int64_t entry) { return *reinterpret_cast<Block **>(data() + (entry * stride)); }
};
static_assert(sizeof(Header) == kBlockHeaderBytes);

inline Header *header(const Block *block) {
  return static_cast<Header *>(const_cast<Block *>(block));
}

/// A context's memory. Freed blocks wait in one list per size, so a run that needs the same sizes
/// as an earlier one does not call the allocator. As runs ask for new sizes, the blocks that have
/// waited longest go back to it.
class Pool {
public:
  /// No more than half the addresses, so that a size can double without overflow.
  static constexpr int64_t kMaxBytes = int64_t{1} << (sizeof(void *) < 8 ? 31 : 56);

  /// What a block for `bytes` takes from the allocator.
  static int64_t footprintOf(int64_t bytes) { return kBlockHeaderBytes + capacityFor(bytes); }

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
      block->usedBytes = bytes;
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

  /// Releases the block of a tensor that has grown out of it.
  void retire(Block *block);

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

  /// A state seldom needs again what it has outgrown, so large blocks go back to the allocator.
  bool returnsOutgrown;
  /// Where nobody else can use the memory, giving it back early would only fragment it.
  bool keepsStale;

private:
  /// In place of an epoch: the block is about to go back to the allocator.
  static constexpr int64_t kDiscarded = INT64_MIN;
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

  static int64_t capacityFor(int64_t bytes) {
    uint64_t units = unitsBelow(bytes);
    int shift = stepShift(units);
    return static_cast<int64_t>(((units >> shift) + 1) << (shift + kUnitShift));
  }

  void putBack(Header *block) {
    block->epoch = ~block->epoch;
    block->length = 0;
    block->next = freeLists[block->sizeClass];
    freeLists[block->sizeClass] = block;
    poison(&block->count, sizeof block->count);
    poison(block->data(), block->capacity);
  }

  void freeNested(Header *block);
  eddy_status tryRefill(int64_t bytes);
  /// Before the pool grows by `newBytes`, keeps it in proportion to the largest run.
  void shedStaleBlocks(int64_t newBytes);
  /// Discards free blocks that were last taken before `firstKeptEpoch`, the largest first, until
  /// they make up `bytes`. Returns how much they fall short.
  int64_t discard(int64_t bytes, int64_t firstKeptEpoch);
  void releaseDiscarded();

  int64_t epoch;
  Header *freeLists[kSizeClasses];
  Header *blocks;
  int64_t heldBytes;
  /// The most that one run has been seen to take, and what the pool has grown by since it looked.
  int64_t largestRunBytes;
  int64_t recentBytes;
  int64_t limit;
  eddy_allocator allocator;
};

} // namespace eddy::runtime
