// The parts of the emulated GPU.
#pragma once

#include "runtime/gpu/Driver.h"

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace eddy::emulator {

using runtime::cuda::Address;
using runtime::cuda::Handle;
using runtime::cuda::Result;

/// Ends the process, for what a real GPU or its driver does not allow or leaves undefined.
[[noreturn]] void violate(const char *rule);
inline void require(bool holds, const char *rule) {
  if (!holds)
    violate(rule);
}

// Memory.cpp. The device's addresses are not valid ones on the host.
Address allocate(size_t bytes);
void release(Address address);
size_t allocatedBytes();
bool isOnDevice(const void *address);
/// Where the host keeps bytes that must lie within one allocation.
char *resolve(const void *address, size_t bytes);
/// What else kernels may touch.
enum class Space : uint8_t { Stack, Global, Shared };
void permit(std::span<const char> memory, Space space);
void forbid(std::span<const char> memory);
enum class Use : uint8_t { Read, Write, AtomicRead, AtomicWrite };
/// Kernels pass each address that they use through this.
void *access(void *address, uint64_t bytes, uint64_t alignment, Use use);

// Races.cpp
/// Who last read and wrote each word of some memory.
class Shadow {
public:
  Shadow(size_t bytes, Space space) : words((bytes + 3) / 4), isShared(space == Space::Shared) {}
  /// Stops at an access that nothing orders against another thread's, if either writes.
  void note(size_t offset, size_t bytes, bool writes);

private:
  struct Word;
  size_t words;
  bool isShared;
  /// Null until a kernel writes.
  std::unique_ptr<Word[], void (*)(void *)> all{nullptr, std::free};
};
/// What orders the threads: launches, barriers, and fences around atomic accesses.
namespace order {
void startLaunch(unsigned blocks);
/// Also for the start of a block.
void passBarrier();
void fence();
/// Returns whether the address has been written atomically in this launch.
bool touchAtomically(const void *address, bool writes);
uint64_t atomicWrites();
} // namespace order

struct Function {
  /// Each parameter has 8 bytes.
  void (*run)(const uint64_t *parameters);
  size_t parameterCount;
  /// 0 if the kernel states no limit.
  unsigned mostThreads;
  std::vector<std::span<char>> sharedMemory;
};

// Module.cpp
class Module {
public:
  virtual ~Module() = default;
  /// Null if there is no such kernel.
  virtual Function *find(const std::string &name) = 0;
};
std::unique_ptr<Module> loadModule(const char *ptx);

// Threads.cpp
struct Launch {
  Launch(Handle function, const unsigned (&grid)[3], const unsigned (&block)[3], void **given);
  void run() const;

  const Function &function;
  unsigned blocks, threads;
  std::vector<uint64_t> parameters;
  /// Whether all blocks run at once.
  bool isCooperative = false;
};

inline constexpr unsigned kWarpThreads = 32;

struct Place {
  unsigned block, thread, blocks;
};
/// Of the thread that runs.
const Place &place();

/// The fields of each thread in a warp.
using Lanes = std::span<uint64_t *const, kWarpThreads>;
void waitForBlock();
/// Once all of the warp wait, `collective` runs for them.
void waitForWarp(void (*collective)(Lanes), uint64_t *fields);
/// Lets other blocks run, for a thread that waits for what they write.
void yieldToGrid();
[[noreturn]] void exitThread();

// Intrinsics.cpp
/// Stops if the thread has not waited for all its asynchronous copies.
void checkCopiesEnded();
/// Stands for an intrinsic. It takes the arguments as 8-byte fields, and leaves its result there.
using Intrinsic = void (*)(uint64_t *fields);
/// Null if it is not emulated.
Intrinsic findIntrinsic(const std::string &name);

// Graphs.cpp
void setConditional(uint64_t handle, unsigned value);

} // namespace eddy::emulator
