// A context's hold on a GPU.
#pragma once

#include "runtime/core/Context.h"
#include "runtime/gpu/Driver.h"
#include "runtime/gpu/Program.h"

/// Weak, because the compiler loads the whole runtime beside code for the CPU.
// NOLINTBEGIN(bugprone-dynamic-static-initializers): the compiler emits it as data.
extern "C"
    [[gnu::weak, gnu::visibility("hidden")]] const eddy::runtime::gpu::Program eddy_model_gpu;
// NOLINTEND(bugprone-dynamic-static-initializers)

namespace eddy::runtime::gpu {

using cuda::Address;
using cuda::Handle;

/// As the driver aligns its allocations.
inline constexpr int64_t kDeviceAlignment = 256;

/// Device memory that is handed out in order and taken back all at once.
struct Staging {
  /// Each is at least twice the size of the one before.
  Address chunks[48];
  int64_t count;
  int64_t lastBytes;
  int64_t used;
};

/// The part of the heap where the last run's outputs lay. It is copied along with the state that is
/// likely to end a run, which saves waiting a second time.
struct Window {
  static constexpr int64_t kMostBytes = 1 << 20, kFirstBytes = 64 << 10;

  /// From the start of the device's `memory`.
  int64_t begin, end;
  char *copy;
  /// How often this run has read the state, and how often the last one did.
  int64_t reads, lastReads;
};

/// It starts as zeros.
struct Device : cuda::Driver {
  Context *owner;
  int driverVersion;
  int id;
  int multiprocessors;
  Handle context;
  bool isCurrent;
  Handle stream;
  /// Null where the resident kernel is not used.
  Handle residentModule, resident;
  /// Beside that one, the others are loaded only once a batch needs them.
  Handle module;
  bool areLoaded;
  /// Null if only the resident kernel runs the control code.
  Handle control;
  /// One for each of the program's kernels.
  Handle *functions;
  Handle graph;
  /// Null in the host mode.
  Handle executable;

  /// Shared with the other contexts on this GPU.
  Address weights;
  /// The state and its mailbox, then the arguments and the frame.
  Address state;
  /// The host's copy of the state and its mailbox.
  DeviceState *mirror;
  Window window;
  /// The arena, and then the heap.
  Address memory;
  int64_t heapBytes;
  /// Host memory of the same size, for the tensors that routines read and write.
  Block *shadow;
  Staging inputs;
  /// Those of the latest run stay valid through the next.
  Staging outputs[2];
  int nextOutputs;

  /// Calls the driver, and fails unless it succeeds.
  template <typename... Parameters, typename... Arguments>
  void must(const cuda::Function<Parameters...> &function, Arguments... arguments) {
    if (cuda::Result result = function.call(arguments...))
      failIn(function.name, result);
  }
  [[noreturn, gnu::cold]] void failIn(const char *function, cuda::Result result);
  const char *nameOf(cuda::Result result) const;

  void finishStream() { must(synchronize, stream); }
  int64_t mirrorBytes() const {
    return static_cast<int64_t>(sizeof(DeviceState)) + eddy_model_gpu.mailboxBytes;
  }
  Address arguments() const { return state + mirrorBytes(); }
  /// Where the device keeps what `field` is in the mirror.
  Address addressOf(const void *field) const {
    return state + (static_cast<const char *>(field) - reinterpret_cast<const char *>(mirror));
  }
};

// Driver.cpp
/// Loads the driver and takes a device's primary context, or fails with the reason.
void connect(Device &device);

// Modules.cpp
/// Loads what a run starts with, and builds any graph.
void loadFirstKernels(Device &device);
/// Does nothing if they are loaded.
void loadLaunchedKernels(Device &device);

// Weights.cpp
void holdWeights(Device &device);
void releaseWeights(Device &device);

// Memory.cpp
Address allocate(Device &device, int64_t bytes);
/// Replaces the heap by one that has room to spare beyond `wantedBytes`. Its contents are lost.
void growHeap(Device &device, int64_t wantedBytes);
Address take(Device &device, Staging &staging, int64_t bytes);
void reset(Device &device, Staging &staging);
void releaseMemory(Device &device);

// Schedule.cpp
/// Returns null, or the function that failed with `result`.
const char *buildGraph(Device &device, cuda::Result &result);
/// Takes the run to its next request, and brings the mirror up to date.
void runToRequest(Device &device);

// Transfers.cpp
bool holds(Context &context, const void *data);
Block *fetch(Context &context, const void *data, int64_t bytes);
void readState(Device &device);
/// Makes the context's input slots refer to the device, and returns a block to release afterwards.
Block *uploadInputs(Device &device);
/// Fills the context's output slots from those in the mirror.
void collectOutputs(Device &device);

extern "C" {
/// What `eddy_model_main` is on the host.
void eddy_rt_gpu_main(State *state);

// For host batches, which are given the addresses of tensors as the device sees them.
void *eddy_rt_gpu_on_host(State *state, Address tensor);
void eddy_rt_gpu_download(State *state, Address destination, Address source, int64_t bytes);
void eddy_rt_gpu_upload(State *state, Address destination, Address source, int64_t bytes);
void eddy_rt_gpu_finish(State *state);
}

} // namespace eddy::runtime::gpu
