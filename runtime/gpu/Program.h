// What the compiler, the host and the device know of a program on a GPU. See docs/gpu.md.
#pragma once

#include "runtime/core/Core.h"

namespace eddy::runtime::gpu {

inline constexpr int64_t kBlockThreads = 256;
inline constexpr int64_t kWarpThreads = 32;

/// In place of a batch: the device has nothing to run, as before the start or after a request.
inline constexpr int64_t kIdle = -1;
/// A number that is never due.
inline constexpr int64_t kNever = -2;

/// The scalar operations between two pauses, at which the host can cancel the run. Launches and
/// trips count too, so that a quantum is some tens of milliseconds whatever the loop does.
inline constexpr int64_t kQuantum = int64_t{1} << 36;
inline constexpr int64_t kLaunchCost = int64_t{1} << 22;
inline constexpr int64_t kTripCost = int64_t{1} << 16;

/// A batch whose commands have more work than this each is worth launches of its own, which put
/// more threads on a multiprocessor than the resident kernel has.
inline constexpr int64_t kLargeWork = int64_t{1} << 26;

/// Why the device is idle.
enum class Request : int64_t { Done, Failed, Exhausted, Pause, HostBatch }; // NOLINT: a field

/// A conditional node's handle, and the batches for which it holds.
struct Condition {
  uint64_t handle = 0;
  int64_t first = kNever;
  int64_t last = kNever;

  /// The driver does not promise that a handle is not zero.
  bool exists() const { return first != kNever; }
};

struct Progress {
  /// The batch whose kernels run. Those of any other return at once.
  int64_t due;
  /// Whether the resident kernel leaves that batch to the host.
  int64_t isLarge;
  Request request;
  /// The host's batch, or the bytes that the heap would have needed.
  int64_t detail;
  /// Where the control code goes on; 0 for its start.
  int64_t resumePoint;
  /// Of the present quantum.
  int64_t spent;
  char *heap;
  int64_t heapBytes;
  int64_t heapUsed;
  Condition condition;
  /// How often a block of the resident kernel has reached a barrier of the grid.
  uint64_t arrivals;
  /// Whether a generator's caller wants to see each token.
  int64_t isWatched;
};

/// A mailbox follows it, for the input slots, a host batch's arguments and the output slots.
/// Then come the due batch's arguments, and the control code's values that live across a batch.
struct DeviceState {
  Core core;
  Progress progress;

  char *mailbox() { return reinterpret_cast<char *>(this + 1); }
};

/// Takes the state, its batch and its arguments.
struct Kernel {
  const char *name;
  /// The most that have work, or 0 if that is not known. Any smaller number is right too.
  int64_t blocks;
};

/// A batch is a list of these to the resident kernel.
struct Step {
  int32_t kernel;
  /// In the state.
  int32_t argumentOffset;
  /// Whether all blocks must have ended it before the next step starts.
  int32_t isAwaited;
  int32_t isLast;
};

/// A module, as the driver loads it.
struct Image {
  const char *ptx;
  /// Machine code for one architecture, or null.
  const void *cubin;
};

/// The schedule is a list of these, in which a conditional is followed by its body.
struct Node {
  enum Kind : int64_t { Launch, Control, If, While }; // NOLINT: a field
  Kind kind;
  /// What is launched, or what control follows. A conditional holds for `batch` to `lastBatch`.
  int64_t batch;
  int64_t lastBatch;
  int64_t bodyLength;
  int64_t kernel;
  int64_t argumentOffset;

  const Node *body() const { return this + 1; }
  const Node *next() const { return body() + bodyLength; }
};

using HostBatch = void (*)(State *state, const void *arguments);

/// compiler/codegen/gpu/HostCode.cpp emits it field by field.
struct Program {
  /// A kernel for each command, and the control kernel if anything launches that.
  Image launched;
  /// The same, but it sets the conditions of graph nodes. Empty in the host mode.
  Image graph;
  /// One kernel that runs both, or empty.
  Image resident;
  /// As `Kernel::blocks`.
  int64_t residentBlocks;
  /// The least compute capability, times ten.
  int64_t capability;
  int64_t weightBytes;
  int64_t arenaBytes;
  int64_t mailboxBytes;
  int64_t argumentBytes;
  int64_t frameBytes;
  const Kernel *kernels;
  int64_t kernelCount;
  const Node *nodes;
  int64_t nodeCount;
  const HostBatch *hostBatches;
};

} // namespace eddy::runtime::gpu
