// The life of a context on a GPU.
#include "runtime/gpu/Device.h"

#include <string.h>

namespace eddy::runtime::gpu {
namespace {

void enter(Context &context) {
  Device &device = *context.device;
  device.must(device.pushContext, device.context);
  device.isCurrent = true;
}

void leave(Context &context, bool succeeded) {
  Device *device = context.device;
  if (!device || !device->isCurrent)
    return;
  // A copy may still be reading the caller's memory.
  if (!succeeded && device->stream)
    device->synchronize.call(device->stream);
  device->nextOutputs ^= succeeded ? 1 : 0;
  Handle popped = nullptr;
  device->popContext.call(&popped);
  device->isCurrent = false;
}

void prepareMemory(Device &device) {
  const Program &program = eddy_model_gpu;
  holdWeights(device);
  device.state =
      allocate(device, device.mirrorBytes() + program.argumentBytes + program.frameBytes);
  void *pinned = nullptr;
  device.must(device.allocatePinned, &pinned, device.mirrorBytes() + Window::kMostBytes);
  device.mirror = static_cast<DeviceState *>(pinned);
  device.window = {.begin = program.arenaBytes,
                   .end = program.arenaBytes + Window::kFirstBytes,
                   .copy = static_cast<char *>(pinned) + device.mirrorBytes(),
                   .lastReads = 1};
  growHeap(device, 0);
}

void open(Context &context) {
  context.device =
      static_cast<Device *>(memset(allocateArray<Device>(context, 1), 0, sizeof(Device)));
  Device &device = *context.device;
  device.owner = &context;
  connect(device);
  enter(context);
  // It waits for the default stream, where a caller's inputs are likely to have been computed.
  Handle stream = nullptr;
  device.must(device.createStream, &stream, 0U);
  device.stream = stream;
  prepareMemory(device);
  loadFirstKernels(device);
}

void close(Context &context) {
  Device *device = context.device;
  if (!device || !device->context)
    return;
  if (device->pushContext.call(device->context) == cuda::kSuccess) {
    auto drop = [](const cuda::Function<Handle> &destroy, Handle handle) {
      if (handle)
        destroy.call(handle);
    };
    drop(device->destroyExecutable, device->executable);
    drop(device->destroyGraph, device->graph);
    drop(device->unloadModule, device->module);
    drop(device->unloadModule, device->residentModule);
    drop(device->releasePinned, device->mirror);
    drop(device->destroyStream, device->stream);
    releaseMemory(*device);
    Handle popped = nullptr;
    device->popContext.call(&popped);
  }
  device->releaseContext.call(device->id);
}

} // namespace

extern "C" const Accelerator eddy_rt_accelerator = {open, close, enter, leave, holds, fetch};

} // namespace eddy::runtime::gpu
