// The parts of the emulated GPU.
#pragma once

#include "runtime/gpu/Driver.h"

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
/// What else kernels may touch: their stacks, constants and shared memory.
void permit(std::span<const char> memory);
void forbid(std::span<const char> memory);
/// Kernels pass each address that they use through this.
void *access(void *address, uint64_t bytes, uint64_t alignment);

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
};

/// Stands for an intrinsic. It takes the arguments as 8-byte fields, and leaves its result there.
using Intrinsic = void (*)(uint64_t *fields);
/// Null if it is not emulated.
Intrinsic findIntrinsic(const std::string &name);

// Graphs.cpp
void setConditional(uint64_t handle, unsigned value);

} // namespace eddy::emulator
