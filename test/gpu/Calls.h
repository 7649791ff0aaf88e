// What all of the emulated driver's functions share.
#pragma once

#include "test/gpu/Emulator.h"

#include <functional>
#include <mutex>

namespace eddy::emulator {

/// The one primary context.
Handle primaryContext();

/// A setting from the environment: EMULATED_CUDA_ and then `name`.
int64_t setting(const char *name, int64_t otherwise);

/// What tests can read, through `emulatedCounters`.
struct Counters {
  uint64_t calls, launches, graphLaunches, synchronizations, uploadedBytes, allocations;
  /// Of PTX, and of machine code, which is always refused.
  uint64_t modules, cubins;
  /// Contexts, streams, modules, graphs and allocations that have not been given back.
  int64_t held;
};
extern Counters counters;

/// Nothing runs until the host waits for it.
void enqueue(Handle stream, std::function<void()> work);

/// Held throughout a call of the driver.
class Call {
public:
  explicit Call(const char *function, bool needsContext = true);
  /// The error that a test has asked for, if any.
  Result fault = runtime::cuda::kSuccess;

private:
  std::scoped_lock<std::mutex> lock;
};

/// Starts a function of the driver.
#define EDDY_CALL(...)                                                                             \
  Call call(__func__ __VA_OPT__(, ) __VA_ARGS__);                                                  \
  if (call.fault != runtime::cuda::kSuccess)                                                       \
  return call.fault

} // namespace eddy::emulator
