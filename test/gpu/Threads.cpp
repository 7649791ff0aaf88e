// Each thread of a block is a fiber, which runs until it must wait for others.
#include "test/gpu/Emulator.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstring>
#include <ucontext.h>

namespace eddy::emulator {
namespace {

constexpr unsigned kMostThreads = 1024;
constexpr size_t kStackBytes = 256 << 10;

/// A thread that has `Exited` before the end of its kernel holds up no barrier.
enum class Waits : uint8_t { ForNothing, ForGrid, ForBlock, ForWarp, ForNextBlock, Exited };

struct Fiber {
  /// `swapcontext` would make a system call at every switch.
  jmp_buf resume, idle;
  bool exists = false;
  Waits waits = Waits::ForNextBlock;
  /// What it waits for its warp to do, and with which fields.
  void (*collective)(Lanes) = nullptr;
  uint64_t *fields = nullptr;
};

Fiber fibers[kMostThreads];
alignas(64) char stacks[kMostThreads][kStackBytes];
jmp_buf scheduler;
const Launch *launch = nullptr;
Fiber *running = nullptr;
Place here;

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
void wait(Waits waits) {
  running->waits = waits;
  if (_setjmp(running->resume) == 0)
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
    if (here.block == 0 && here.thread + 1 == launch->threads)
      spoilStack();
    if (_setjmp(running->idle) == 0) {
      launch->function.run(launch->parameters.data());
      checkCopiesEnded();
      wait(Waits::ForNextBlock);
    } else {
      wait(Waits::Exited);
    }
  }
}

void resume(Fiber &fiber) {
  running = &fiber;
  if (_setjmp(scheduler) != 0)
    return;
  if (std::exchange(fiber.exists, true))
    _longjmp(fiber.resume, 1);
  std::span<char> stack = stacks[&fiber - fibers];
  permit(stack, Space::Stack);
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(&start, fiberMain, 0);
  setcontext(&start);
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

/// What all the threads wait for that have not exited.
Waits commonWait(std::span<Fiber> threads, const char *rule) {
  Waits common = Waits::Exited;
  for (const Fiber &fiber : threads) {
    common = common == Waits::Exited ? fiber.waits : common;
    require(fiber.waits == common || fiber.waits == Waits::Exited, rule);
  }
  return common;
}

void letGo(std::span<Fiber> threads) {
  for (Fiber &fiber : threads)
    fiber.waits = fiber.waits == Waits::Exited ? Waits::Exited : Waits::ForNothing;
}

class Block {
public:
  Block(unsigned number, std::span<Fiber> threads, bool backwards)
      : number(number), threads(threads), backwards(backwards) {}

  /// Returns whether it has ended, and otherwise waits for another block.
  bool run() {
    here.block = number;
    if (!std::exchange(hasStarted, true))
      start();
    else if (!hasEnded)
      swapShared();
    while (!hasEnded) {
      if (!runWarps()) {
        swapShared();
        return false;
      }
      hasEnded =
          commonWait(threads, "only some threads of a block reach a barrier") != Waits::ForBlock;
      order::passBarrier();
      letGo(hasEnded ? threads.first(0) : threads);
    }
    return true;
  }

private:
  void start() {
    for (std::span<char> memory : launch->function.sharedMemory)
      std::memset(memory.data(), 0xff, memory.size());
    for (Fiber &fiber : threads)
      fiber.waits = Waits::ForNothing;
    order::passBarrier();
  }

  /// The blocks take turns with the module's one array.
  void swapShared() {
    saved.resize(launch->function.sharedMemory.size());
    for (size_t index = 0; index < saved.size(); ++index) {
      std::span<char> memory = launch->function.sharedMemory[index];
      saved[index].resize(memory.size());
      std::ranges::swap_ranges(memory, saved[index]);
    }
  }

  /// Each warp runs as far as it can before the next starts.
  bool runWarps() {
    size_t warps = (threads.size() + kWarpThreads - 1) / kWarpThreads;
    bool haveAllArrived = true;
    for (size_t step = 0; step < warps; ++step) {
      size_t first = (backwards ? warps - 1 - step : step) * kWarpThreads;
      haveAllArrived &=
          runWarp(threads.subspan(first, std::min<size_t>(kWarpThreads, threads.size() - first)));
    }
    return haveAllArrived;
  }

  bool runWarp(std::span<Fiber> warp) {
    for (;; letGo(warp)) {
      for (Fiber &fiber : warp)
        if (fiber.waits == Waits::ForNothing || fiber.waits == Waits::ForGrid) {
          here.thread = static_cast<unsigned>(&fiber - threads.data());
          resume(fiber);
        }
      if (std::ranges::count(warp, Waits::ForGrid, &Fiber::waits) > 0)
        return false;
      if (commonWait(warp, "the threads of a warp do not reach the same collective operation") !=
          Waits::ForWarp)
        return true;
      require(std::ranges::count(warp, Waits::ForWarp, &Fiber::waits) == kWarpThreads,
              "a collective operation needs a whole warp");
      std::array<uint64_t *, kWarpThreads> lanes{};
      std::ranges::transform(warp, lanes.begin(), &Fiber::fields);
      warp[0].collective(lanes);
    }
  }

  unsigned number;
  std::span<Fiber> threads;
  bool backwards, hasStarted = false, hasEnded = false;
  std::vector<std::vector<char>> saved;
};

void runTogether(std::span<Block> blocks) {
  constexpr int kMostIdleRounds = 3;
  for (int idle = 0;;) {
    uint64_t writes = order::atomicWrites();
    if (std::ranges::count_if(blocks, &Block::run) == std::ssize(blocks))
      return;
    idle = writes == order::atomicWrites() ? idle + 1 : 0;
    require(idle < kMostIdleRounds, "a block waits for ever for another");
  }
}

} // namespace

const Place &place() { return here; }

void waitForBlock() { wait(Waits::ForBlock); }

void waitForWarp(void (*collective)(Lanes), uint64_t *fields) {
  running->collective = collective;
  running->fields = fields;
  wait(Waits::ForWarp);
}

void yieldToGrid() { wait(Waits::ForGrid); }

void exitThread() { _longjmp(running->idle, 1); } // NOLINT(modernize-avoid-setjmp-longjmp)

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
  here.blocks = blocks;
  order::startLaunch(blocks);
  require(!isCooperative || blocks * threads <= kMostThreads,
          "a cooperative grid is too large to emulate");
  std::vector<Block> all;
  all.reserve(blocks);
  for (unsigned step = 0; step < blocks; ++step)
    all.emplace_back(backwards ? blocks - 1 - step : step,
                     std::span(fibers).subspan(isCooperative ? step * threads : 0, threads),
                     backwards == (step % 2 == 0));
  for (size_t first = 0, count = isCooperative ? blocks : 1; first < blocks; first += count)
    runTogether(std::span(all).subspan(first, count));
}

} // namespace eddy::emulator
