// The two kernels in which one thread runs the control code: one from a batch to the next, and the
// resident one, whose other threads run the batches in between.
#include "runtime/gpu/device/Threads.h"

/// The driver supplies it.
extern "C" void cudaGraphSetConditional(uint64_t handle, unsigned value);

// The compiler supplies these.
extern "C" const eddy::runtime::gpu::Step *eddy_steps_of(int64_t batch);
extern "C" void eddy_run_step(int32_t kernel, const char *arguments);

namespace eddy::runtime {
namespace {

using gpu::DeviceState;
using gpu::Progress;
using gpu::Request;

Progress &progressOf(State *state) { return reinterpret_cast<DeviceState *>(state)->progress; }

void setCondition(const Progress &progress) {
  const auto &[handle, first, last] = progress.condition;
  if (progress.condition.exists())
    cudaGraphSetConditional(handle, first <= progress.due && progress.due <= last);
}

/// Ends the thread from any depth of calls.
[[noreturn]] void abandon(Progress &progress, Request request) {
  progress.request = request;
  setCondition(progress);
  __nvvm_membar_gl();
  __nvvm_exit();
  __builtin_unreachable();
}

void *takeFromHeap(void *user, size_t bytes, size_t) {
  auto &progress = *static_cast<Progress *>(user);
  char *start = progress.heap + progress.heapUsed;
  progress.detail = progress.heapUsed += static_cast<int64_t>(bytes);
  if (progress.heapUsed > progress.heapBytes)
    abandon(progress, Request::Exhausted);
  return start;
}

void runToNextBatch(DeviceState &state) {
  Progress &progress = state.progress;
  // The heap starts afresh with each run, and the host applies the memory limit to its size.
  if (progress.resumePoint == 0)
    state.core.pool.initialize({takeFromHeap, [](void *, void *, size_t) {}, &progress}, INT64_MAX);
  progress.due = gpu::kIdle;
  progress.request = Request::Done;
  auto *slots = reinterpret_cast<Slot *>(state.mailbox());
  eddy_model_main(&state.core, slots, slots);
}

/// Afterwards each thread sees what all have stored. The launch is cooperative, so all blocks run.
void waitForGrid(Progress &progress) {
  __syncthreads();
  auto blocks = static_cast<uint64_t>(gpu::blockCount());
  if (blocks == 1)
    return;
  if (gpu::threadInBlock() == 0) {
    __nvvm_membar_gl();
    uint64_t earlier = __atomic_fetch_add(&progress.arrivals, 1, __ATOMIC_RELAXED);
    uint64_t all = (earlier / blocks + 1) * blocks;
    while (__atomic_load_n(&progress.arrivals, __ATOMIC_RELAXED) < all) {
    }
    __nvvm_membar_gl();
  }
  __syncthreads();
}

} // namespace

void unwind(Core &core, eddy_status status) {
  core.status = status;
  abandon(progressOf(&core), Request::Failed);
}

extern "C" {

[[clang::device_kernel]] void eddy_control(DeviceState *state, int64_t follows, uint64_t handle,
                                           int64_t first, int64_t last) {
  Progress &progress = state->progress;
  progress.condition = {handle, first, last};
  if (progress.due == follows)
    runToNextBatch(*state);
  setCondition(progress);
}

/// Goes on from the last batch, until there is a request or a large batch.
[[clang::device_kernel]] void eddy_resident(DeviceState *state) {
  Progress &progress = state->progress;
  for (;;) {
    // Not the thread that waits for the grid: a failure ends this one early.
    if (gpu::threadInGrid() == gpu::kBlockThreads - 1) {
      progress.condition = {};
      runToNextBatch(*state);
    }
    waitForGrid(progress);
    if (progress.due == gpu::kIdle || progress.isLarge)
      return;
    for (const gpu::Step *step = eddy_steps_of(progress.due);; ++step) {
      eddy_run_step(step->kernel, reinterpret_cast<char *>(state) + step->argumentOffset);
      // The next step has the same shared memory.
      step->isAwaited ? waitForGrid(progress) : __syncthreads();
      if (step->isLast)
        break;
    }
  }
}

/// As `eddy_rt_grow` or `eddy_rt_append`, but a kernel copies the elements: before any later one
/// can overwrite them.
void eddy_rt_grow_later(State *state, Block *owner, void *data, int64_t bytes, int64_t newBytes,
                        int64_t appends, Storage *result) {
  *result = roomToGrow(coreOf(state), owner, data, bytes, newBytes, appends != 0);
  if (result->owner != owner)
    coreOf(state).pool.release(owner);
}

/// As `eddy_rt_sequence_join`, but it only fills in `result` and describes the work for a kernel.
void eddy_rt_join_later(State *state, const Block *sequence, int64_t elementBytes, int64_t axis,
                        int64_t newAxis, const char *where, Slot *result, Join *work) {
  *work = prepareJoin(coreOf(state), sequence, elementBytes, axis, newAxis != 0, where, *result);
}
}

} // namespace eddy::runtime
