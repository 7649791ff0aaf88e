// Finds accesses of two threads that nothing orders. Time passes in phases: a block starts a new
// one at each barrier. A block learns of another's earlier phases through an atomic access, which
// the writer must have fenced before and the reader must fence after.
#include "test/gpu/Emulator.h"

#include <algorithm>
#include <map>

namespace eddy::emulator {
namespace {

struct Stamp {
  uint64_t phase : 42, block : 8, thread : 10, bytes : 4;
};

/// For each block, the first phase that is not known to be over.
using Clock = std::vector<uint64_t>;

void join(Clock &clock, const Clock &other) {
  clock.resize(std::max(clock.size(), other.size()));
  for (size_t block = 0; block < other.size(); ++block)
    clock[block] = std::max(clock[block], other[block]);
}

struct Block {
  uint64_t phase = 0;
  /// The thread that has fenced in this phase, if any.
  int fenced = -1;
  /// What one thread has read, then what it has fenced, and after a barrier what all know.
  Clock read, acquired, known;
};

uint64_t latestPhase = 0, launchPhase = 0, writeCount = 0;
std::vector<Block> blocks;
std::map<const void *, Clock> released;

bool isOver(Stamp stamp, bool isShared) {
  const Place &here = place();
  const Block &own = blocks[here.block];
  if (stamp.phase <= launchPhase)
    return true;
  if (stamp.block == here.block)
    return stamp.phase < own.phase || stamp.thread == here.thread;
  // Each block has shared memory of its own.
  return isShared || stamp.phase < own.known[stamp.block];
}

} // namespace

struct Shadow::Word {
  Stamp written, read;
};

void Shadow::note(size_t offset, size_t bytes, bool writes) {
  if (bytes == 0 || (!all && !writes))
    return;
  if (!all)
    all.reset(static_cast<Word *>(std::calloc(words, sizeof(Word))));
  const Place &here = place();
  for (size_t first = offset, end = offset + bytes; first < end; first = (first | 3) + 1) {
    unsigned touched = ((1U << std::min(end - first, 4 - (first % 4))) - 1) << (first % 4);
    Word &word = all[first / 4];
    auto races = [&](Stamp stamp) { return (stamp.bytes & touched) && !isOver(stamp, isShared); };
    require(!races(word.written),
            writes ? "a write races with another" : "a read races with a write");
    require(!writes || !races(word.read), "a write races with a read");
    // Of two readers that nothing orders, a later write of the second must still meet the first.
    if (writes || !races(word.read))
      (writes ? word.written : word.read) = {blocks[here.block].phase, here.block, here.thread,
                                             touched};
  }
}

void order::startLaunch(unsigned count) {
  require(count < 256, "only grids of up to 255 blocks are emulated");
  launchPhase = latestPhase;
  blocks.assign(count, {.known = Clock(count)});
  released.clear();
}

void order::passBarrier() {
  Block &block = blocks[place().block];
  block.phase = ++latestPhase;
  block.fenced = -1;
  join(block.known, block.acquired);
}

void order::fence() {
  Block &block = blocks[place().block];
  block.fenced = static_cast<int>(place().thread);
  join(block.acquired, block.read);
}

bool order::touchAtomically(const void *address, bool writes) {
  Block &block = blocks[place().block];
  if (!writes && !released.contains(address))
    return false;
  Clock &clock = released[address];
  if (writes && std::cmp_equal(block.fenced, place().thread)) {
    join(clock, block.known);
    clock[place().block] = block.phase;
  }
  writeCount += writes ? 1 : 0;
  join(block.read, clock);
  return true;
}

uint64_t order::atomicWrites() { return writeCount; }

} // namespace eddy::emulator
