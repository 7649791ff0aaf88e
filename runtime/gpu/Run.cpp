// The host's part in a run: it starts the device, and answers its requests.
#include "runtime/gpu/Device.h"

#include <string.h>

namespace eddy::runtime::gpu {
namespace {

void start(Device &device) {
  const Context &context = *device.owner;
  const Program &program = eddy_model_gpu;
  auto &[core, progress] =
      *static_cast<DeviceState *>(memset(device.mirror, 0, sizeof(DeviceState)));
  core.iterationsLeft = context.iterationsLeft;
  core.arena = device.memory;
  core.weights = device.weights;
  core.options = context.options;
  core.draws = context.draws;
  progress.due = kIdle;
  progress.isWatched = context.audience.callback != nullptr;
  device.window.reads = 0;
  progress.heap = device.memory + program.arenaBytes;
  progress.heapBytes = device.heapBytes;
  size_t slotBytes = inputSlotCount(*context.model) * sizeof(Slot);
  memcpy(device.mirror->mailbox(), context.inputSlots, slotBytes);
  device.must(device.upload, device.state, device.mirror, sizeof(DeviceState) + slotBytes,
              device.stream);
}

void releaseShadow(Device &device) {
  device.owner->pool.release(device.shadow);
  device.shadow = nullptr;
}

/// Returns once the run is over, or must start again with a larger heap.
Request serve(Device &device) {
  Context &context = *device.owner;
  auto &[core, progress] = *device.mirror;
  for (;;) {
    runToRequest(device);
    if (progress.due != kIdle)
      fail(context, EDDY_SYSTEM_ERROR, "the GPU ended without running batch {}", progress.due);
    if (progress.request == Request::HostBatch)
      eddy_model_gpu.hostBatches[progress.detail](&context, device.mirror->mailbox());
    else if (progress.request != Request::Pause)
      return progress.request;
    if (isCancelled(context)) {
      core.cancelled = 1;
      device.must(device.upload, device.addressOf(&core.cancelled), &core.cancelled,
                  sizeof core.cancelled, device.stream);
    }
  }
}

} // namespace

void eddy_rt_gpu_main(State *state) {
  Context &context = contextOf(state);
  Device &device = *context.device;
  // An earlier run that failed may have lost the heap, and has returned the shadow to the pool.
  device.shadow = nullptr;
  if (!device.memory)
    growHeap(device, 0);
  Block *staged = uploadInputs(device);
  // A run changes nothing but its own memory, so it can simply start again.
  for (start(device); serve(device) == Request::Exhausted; start(device)) {
    if (isCancelled(context))
      fail(context, EDDY_CANCELLED, "the run was cancelled");
    releaseShadow(device);
    growHeap(device, device.mirror->progress.detail);
  }
  const Core &core = device.mirror->core;
  context.draws = core.draws;
  if (device.mirror->progress.request == Request::Failed)
    fail(context, core.status, "{}", core.message);
  collectOutputs(device);
  releaseShadow(device);
  context.pool.release(staged);
}

void *eddy_rt_gpu_on_host(State *state, Address tensor) {
  Context &context = contextOf(state);
  Device &device = *context.device;
  int64_t bytes = eddy_model_gpu.arenaBytes + device.heapBytes;
  if (auto offset = static_cast<uint64_t>(tensor - device.weights);
      offset < static_cast<uint64_t>(eddy_model_gpu.weightBytes))
    return const_cast<char *>(context.weights) + offset;
  if (!device.shadow)
    device.shadow = eddy_rt_allocate(state, bytes);
  // Only an empty tensor lies anywhere else.
  auto offset = static_cast<uint64_t>(tensor - device.memory);
  return header(device.shadow)->data() + (offset < static_cast<uint64_t>(bytes) ? offset : 0);
}

void eddy_rt_gpu_download(State *state, Address destination, Address source, int64_t bytes) {
  Device &device = *contextOf(state).device;
  if (bytes > 0)
    device.must(device.download, eddy_rt_gpu_on_host(state, destination), source, bytes,
                device.stream);
}

void eddy_rt_gpu_upload(State *state, Address destination, Address source, int64_t bytes) {
  Device &device = *contextOf(state).device;
  if (bytes > 0)
    device.must(device.upload, destination, eddy_rt_gpu_on_host(state, source), bytes,
                device.stream);
}

void eddy_rt_gpu_finish(State *state) { contextOf(state).device->finishStream(); }

} // namespace eddy::runtime::gpu
