// Each thread of a block is a fiber, which runs until it must wait for others.
#include "test/gpu/Emulator.h"

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <map>
#include <ucontext.h>

namespace eddy::emulator {
namespace {

constexpr unsigned kMostThreads = 1024;
constexpr unsigned kWarpThreads = 32;
constexpr size_t kStackBytes = 256 << 10;

enum class Waits : uint8_t { ForNothing, ForBlock, ForWarp, ForNextBlock };

struct Fiber;
using Warp = std::span<Fiber>;

struct Fiber {
  /// `swapcontext` would make a system call at every switch.
  jmp_buf resume, idle;
  bool exists = false;
  Waits waits = Waits::ForNextBlock;
  /// What it waits for its warp to do, and with which fields.
  void (*collective)(Warp) = nullptr;
  uint64_t *fields = nullptr;
};

Fiber fibers[kMostThreads];
alignas(64) char stacks[kMostThreads][kStackBytes];
jmp_buf scheduler;
const Launch *launch = nullptr;
unsigned block = 0, thread = 0;

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
void wait(Waits waits) {
  fibers[thread].waits = waits;
  if (_setjmp(fibers[thread].resume) == 0)
    _longjmp(scheduler, 1);
}

/// A launch must not find what the last one left on the stack.
[[gnu::noinline]] void spoilStack() {
  char junk[kStackBytes / 16];
  std::memset(junk, 0xa5, sizeof junk);
  asm volatile("" : : "r"(junk) : "memory");
}

void fiberMain() {
  for (;;) {
    if (thread == 0)
      spoilStack();
    if (_setjmp(fibers[thread].idle) == 0)
      launch->function.run(launch->parameters.data());
    wait(Waits::ForNextBlock);
  }
}

[[noreturn]] void exitThread(uint64_t *) { _longjmp(fibers[thread].idle, 1); }

void resume(Fiber &fiber) {
  thread = static_cast<unsigned>(&fiber - fibers);
  if (_setjmp(scheduler) != 0)
    return;
  if (std::exchange(fiber.exists, true))
    _longjmp(fiber.resume, 1);
  permit(stacks[thread]);
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = stacks[thread], .ss_size = kStackBytes};
  makecontext(&start, fiberMain, 0);
  setcontext(&start);
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

bool waitAlike(std::span<Fiber> threads) {
  return std::ranges::all_of(threads,
                             [&](Fiber &other) { return other.waits == threads[0].waits; });
}

void runWarp(Warp warp) {
  for (;;) {
    std::ranges::for_each(warp, resume);
    require(waitAlike(warp), "the threads of a warp do not reach the same collective operation");
    if (warp[0].waits != Waits::ForWarp)
      return;
    require(warp.size() == kWarpThreads, "a collective operation needs a whole warp");
    warp[0].collective(warp);
  }
}

/// Each warp runs as far as it can before the next starts, so a missing barrier shows.
void runBlock(bool backwards) {
  for (std::span<char> memory : launch->function.sharedMemory)
    std::memset(memory.data(), 0xff, memory.size());
  std::span<Fiber> threads(fibers, launch->threads);
  size_t warps = (threads.size() + kWarpThreads - 1) / kWarpThreads;
  do {
    for (size_t step = 0; step < warps; ++step) {
      size_t first = (backwards ? warps - 1 - step : step) * kWarpThreads;
      runWarp(threads.subspan(first, std::min<size_t>(kWarpThreads, threads.size() - first)));
    }
    require(waitAlike(threads), "only some threads of a block reach a barrier");
  } while (threads[0].waits == Waits::ForBlock);
}

template <void (*Collective)(Warp)>
void withWarp(uint64_t *fields) {
  fibers[thread].collective = Collective;
  fibers[thread].fields = fields;
  wait(Waits::ForWarp);
}

/// Takes the mask, the value, the distance and the last lane.
void shuffleButterfly(Warp warp) {
  for (unsigned lane = 0; lane < kWarpThreads; ++lane) {
    uint64_t *own = warp[lane].fields;
    require(static_cast<uint32_t>(own[0]) == ~0U &&
                static_cast<uint32_t>(own[3]) == kWarpThreads - 1,
            "only shuffles of whole warps are emulated");
    own[0] = warp[(lane ^ own[2]) % kWarpThreads].fields[1];
  }
}

/// Takes four registers of A, two of B and four of C, laid out as in the PTX manual.
void multiplyMatrices(Warp warp) {
  float a[16][16], b[16][8];
  for (unsigned lane = 0; lane < kWarpThreads; ++lane)
    for (unsigned i = 0; i < 8; ++i) {
      auto half = [&](unsigned first) {
        return std::bit_cast<std::array<_Float16, 4>>(warp[lane].fields[first + i / 2])[i % 2];
      };
      unsigned group = lane >> 2, term = lane % 4 * 2 + (i & 1);
      a[group + (i < 2 || (4 <= i && i < 6) ? 0 : 8)][term + (i >= 4 ? 8 : 0)] = half(0);
      if (i < 4)
        b[term + (i >= 2 ? 8 : 0)][group] = half(4);
    }
  for (unsigned lane = 0; lane < kWarpThreads; ++lane) {
    float sums[4];
    for (unsigned i = 0; i < 4; ++i) {
      sums[i] = std::bit_cast<float>(static_cast<uint32_t>(warp[lane].fields[6 + i]));
      for (unsigned k = 0; k < 16; ++k)
        sums[i] += a[(lane >> 2) + (i >= 2 ? 8 : 0)][k] * b[k][lane % 4 * 2 + (i & 1)];
    }
    std::memcpy(warp[lane].fields, sums, sizeof sums);
  }
}

} // namespace

Intrinsic findIntrinsic(const std::string &name) {
  static const std::map<std::string, Intrinsic> kIntrinsics = {
      {"llvm.nvvm.read.ptx.sreg.tid.x", [](uint64_t *result) { *result = thread; }},
      {"llvm.nvvm.read.ptx.sreg.ctaid.x", [](uint64_t *result) { *result = block; }},
      {"llvm.nvvm.read.ptx.sreg.nctaid.x", [](uint64_t *result) { *result = launch->blocks; }},
      {"llvm.nvvm.barrier.cta.sync.aligned.all", [](uint64_t *) { wait(Waits::ForBlock); }},
      {"llvm.nvvm.shfl.sync.bfly.i32", withWarp<shuffleButterfly>},
      {"llvm.nvvm.mma.m16n8k16.row.col.f32.f32", withWarp<multiplyMatrices>},
      {"llvm.nvvm.exit", exitThread},
  };
  auto found = kIntrinsics.find(name);
  return found == kIntrinsics.end() ? nullptr : found->second;
}

Launch::Launch(Handle function, const unsigned (&grid)[3], const unsigned (&block)[3], void **given)
    : function(*static_cast<Function *>(function)), blocks(grid[0]), threads(block[0]) {
  unsigned most = this->function.mostThreads;
  require(grid[1] * grid[2] * block[1] * block[2] == 1, "only one dimension is emulated");
  require(blocks > 0 && threads > 0 && threads <= (most ? most : kMostThreads),
          "a launch has too few or too many threads");
  for (size_t position = 0; position < this->function.parameterCount; ++position)
    parameters.push_back(*static_cast<uint64_t *>(given[position]));
}

void Launch::run() const {
  static bool backwards = false;
  backwards = !backwards;
  launch = this;
  for (unsigned step = 0; step < blocks; ++step) {
    block = backwards ? blocks - 1 - step : step;
    runBlock(backwards == (step % 2 == 0));
  }
}

} // namespace eddy::emulator
