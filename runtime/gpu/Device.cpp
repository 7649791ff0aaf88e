// The life of a context on a GPU.
#include "runtime/gpu/Device.h"

#include <string.h>

namespace eddy::runtime::gpu {
namespace {

constexpr int kOldestGraphDriver = 12040;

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

struct Log {
  char text[512];
};

cuda::Result loadModule(Device &device, const char *ptx, Log &log) {
  int options[] = {cuda::kErrorLogBuffer, cuda::kErrorLogBufferBytes};
  // The size travels in place of a pointer.
  void *values[] = {log.text, __builtin_bit_cast(void *, sizeof log.text - 1)};
  Handle loaded = nullptr;
  cuda::Result result = device.loadModule.call(&loaded, ptx, 2, options, values);
  device.module = result == cuda::kSuccess ? loaded : nullptr;
  return result;
}

void noteHostMode(Device &device, const char *function, cuda::Result result) {
  append(*device.owner, "the GPU runs in the host mode, because {} gave {}", function,
         device.nameOf(result));
}

/// Returns whether its kernels can set the conditions of a graph.
bool loadKernels(Device &device) {
  Log log{};
  cuda::Result graphResult = cuda::kSuccess;
  if (eddy_model_gpu.graphPtx && device.driverVersion >= kOldestGraphDriver) {
    graphResult = loadModule(device, eddy_model_gpu.graphPtx, log);
    if (graphResult == cuda::kSuccess)
      return true;
    log = {};
  }
  cuda::Result result = loadModule(device, eddy_model_gpu.ptx, log);
  if (result == cuda::kUnsupportedPtxVersion)
    fail(*device.owner, EDDY_UNSUPPORTED_HARDWARE, "the CUDA driver is too old for sm_{}",
         eddy_model_gpu.capability);
  if (result != cuda::kSuccess && log.text[0])
    fail(*device.owner, EDDY_SYSTEM_ERROR, "the CUDA driver cannot load the kernels: {}: {}",
         device.nameOf(result), log.text);
  if (result != cuda::kSuccess)
    device.failIn(device.loadModule.name, result);
  if (graphResult != cuda::kSuccess)
    noteHostMode(device, device.loadModule.name, graphResult);
  else if (eddy_model_gpu.graphPtx)
    append(*device.owner, "the GPU runs in the host mode, because graphs need a CUDA 12.4 driver");
  return false;
}

void findFunctions(Device &device) {
  device.must(device.function, &device.control, device.module, "eddy_control");
  device.functions = allocateArray<Handle>(*device.owner, eddy_model_gpu.kernelCount);
  for (int64_t index = 0; index < eddy_model_gpu.kernelCount; ++index)
    device.must(device.function, &device.functions[index], device.module,
                eddy_model_gpu.kernels[index].name);
}

void prepareMemory(Device &device) {
  const Program &program = eddy_model_gpu;
  device.weights = allocate(device, program.weightBytes);
  if (program.weightBytes > 0)
    device.must(device.upload, device.weights, device.owner->weights, program.weightBytes,
                device.stream);
  device.state =
      allocate(device, device.mirrorBytes() + program.argumentBytes + program.frameBytes);
  void *pinned = nullptr;
  device.must(device.allocatePinned, &pinned, device.mirrorBytes());
  device.mirror = static_cast<DeviceState *>(pinned);
  growHeap(device, 0);
  device.finishStream();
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
  bool setsConditions = loadKernels(device);
  findFunctions(device);
  cuda::Result result = cuda::kSuccess;
  if (const char *function = setsConditions ? buildGraph(device, result) : nullptr)
    noteHostMode(device, function, result);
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
