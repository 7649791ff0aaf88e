// Has the driver load a program's code.
#include "runtime/gpu/Device.h"

namespace eddy::runtime::gpu {
namespace {

constexpr int kOldestGraphDriver = 12040;

struct Log {
  char text[512];
};

/// Machine code fails on another GPU than its own, and with a driver older than its assembler.
cuda::Result tryToLoad(Device &device, const Image &image, Handle &module, Log &log) {
  Handle loaded = nullptr;
  cuda::Result result = cuda::kSuccess;
  if (!image.cubin || device.loadModule.call(&loaded, image.cubin, 0, nullptr, nullptr)) {
    int options[] = {cuda::kErrorLogBuffer, cuda::kErrorLogBufferBytes};
    // The size travels in place of a pointer.
    void *values[] = {log.text, __builtin_bit_cast(void *, sizeof log.text - 1)};
    result = device.loadModule.call(&loaded, image.ptx, 2, options, values);
  }
  module = result == cuda::kSuccess ? loaded : nullptr;
  return result;
}

void load(Device &device, const Image &image, Handle &module) {
  Log log{};
  cuda::Result result = tryToLoad(device, image, module, log);
  if (result == cuda::kUnsupportedPtxVersion)
    fail(*device.owner, EDDY_UNSUPPORTED_HARDWARE, "the CUDA driver is too old for sm_{}",
         eddy_model_gpu.capability);
  if (result != cuda::kSuccess && log.text[0])
    fail(*device.owner, EDDY_SYSTEM_ERROR, "the CUDA driver cannot load the kernels: {}: {}",
         device.nameOf(result), log.text);
  if (result != cuda::kSuccess)
    device.failIn(device.loadModule.name, result);
}

void noteHostMode(Device &device, const char *function, cuda::Result result) {
  append(*device.owner, "the GPU runs in the host mode, because {} gave {}", function,
         device.nameOf(result));
}

void loadGraph(Device &device) {
  bool isKnown = device.driverVersion >= kOldestGraphDriver;
  Log log{};
  cuda::Result result =
      isKnown ? tryToLoad(device, eddy_model_gpu.graph, device.module, log) : cuda::kSuccess;
  bool setsConditions = device.module != nullptr;
  loadLaunchedKernels(device);
  if (!isKnown)
    append(*device.owner, "the GPU runs in the host mode, because graphs need a CUDA 12.4 driver");
  else if (const char *failed =
               setsConditions ? buildGraph(device, result) : device.loadModule.name)
    noteHostMode(device, failed, result);
}

} // namespace

void loadFirstKernels(Device &device) {
  const Program &program = eddy_model_gpu;
  device.functions = allocateArray<Handle>(*device.owner, program.kernelCount);
  if (program.resident.ptx) {
    load(device, program.resident, device.residentModule);
    device.must(device.function, &device.resident, device.residentModule, "eddy_resident");
  }
  if (program.graph.ptx)
    loadGraph(device);
  else if (!device.resident)
    loadLaunchedKernels(device);
}

void loadLaunchedKernels(Device &device) {
  if (device.areLoaded)
    return;
  if (!device.module)
    load(device, eddy_model_gpu.launched, device.module);
  for (int64_t index = 0; index < eddy_model_gpu.kernelCount; ++index)
    device.must(device.function, &device.functions[index], device.module,
                eddy_model_gpu.kernels[index].name);
  if (!device.resident || eddy_model_gpu.graph.ptx)
    device.must(device.function, &device.control, device.module, "eddy_control");
  device.areLoaded = true;
}

} // namespace eddy::runtime::gpu
