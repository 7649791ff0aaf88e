// Finding the driver and a device.
#include "runtime/gpu/Device.h"

#include <dlfcn.h>

namespace eddy::runtime::gpu {
namespace {

constexpr int kOldestDriver = 12000;

template <typename... Parameters>
bool find(void *library, const char *symbol, cuda::Function<Parameters...> &function) {
  function = {reinterpret_cast<decltype(function.call)>(dlsym(library, symbol)), symbol};
  return function.call != nullptr;
}

void loadDriver(Device &device) {
  Context &context = *device.owner;
  // It is never closed: the driver starts threads that outlive its contexts.
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(context, EDDY_UNSUPPORTED_HARDWARE,
         "this model needs NVIDIA's CUDA driver, which cannot be loaded: {}", dlerror());
  const char *missing = nullptr;
#define EDDY_CUDA_NEED(member, symbol, ...)                                                        \
  missing = find(library, #symbol, device.member) ? missing : #symbol;
  EDDY_CUDA_FUNCTIONS(EDDY_CUDA_NEED)
#define EDDY_CUDA_WANT(member, symbol, ...) find(library, #symbol, device.member);
  EDDY_CUDA_GRAPH_FUNCTIONS(EDDY_CUDA_WANT)
  if (missing)
    fail(context, EDDY_UNSUPPORTED_HARDWARE, "the CUDA driver is too old: it lacks {}", missing);

  int &version = device.driverVersion;
  device.must(device.version, &version);
  if (version < kOldestDriver)
    fail(context, EDDY_UNSUPPORTED_HARDWARE,
         "the CUDA driver is too old: it supports CUDA {}.{}, and {}.0 is needed", version / 1000,
         version % 1000 / 10, kOldestDriver / 1000);
}

int attribute(Device &device, int which) {
  int value = 0;
  device.must(device.deviceAttribute, &value, which, device.id);
  return value;
}

void chooseDevice(Device &device) {
  Context &context = *device.owner;
  int count = 0;
  cuda::Result started = device.initialize.call(0);
  if (started == cuda::kSuccess)
    device.must(device.deviceCount, &count);
  else if (started != cuda::kNoDevice)
    fail(context, EDDY_UNSUPPORTED_HARDWARE, "the CUDA driver cannot start: {}",
         device.nameOf(started));
  if (count == 0)
    fail(context, EDDY_UNSUPPORTED_HARDWARE, "the CUDA driver finds no GPU");
  if (context.options.gpu < 0 || context.options.gpu >= count)
    fail(context, EDDY_INVALID_ARGUMENT, "there is no GPU {}: the CUDA driver finds {}",
         context.options.gpu, count);
  device.must(device.device, &device.id, context.options.gpu);

  int capability =
      10 * attribute(device, cuda::kCapabilityMajor) + attribute(device, cuda::kCapabilityMinor);
  if (capability < eddy_model_gpu.capability)
    fail(context, EDDY_UNSUPPORTED_HARDWARE,
         "this model was compiled for sm_{} or later, but GPU {} is sm_{}",
         eddy_model_gpu.capability, context.options.gpu, capability);
  device.multiprocessors = attribute(device, cuda::kMultiprocessorCount);
  if (eddy_model_gpu.resident.ptx && !attribute(device, cuda::kCooperativeLaunch))
    fail(context, EDDY_UNSUPPORTED_HARDWARE,
         "GPU {} has no cooperative launches; compile with --gpu-plain resident",
         context.options.gpu);
}

} // namespace

const char *Device::nameOf(cuda::Result result) const {
  const char *name = nullptr;
  return errorName.call(result, &name) == cuda::kSuccess ? name : "an unknown error";
}

void Device::failIn(const char *function, cuda::Result result) {
  if (result == cuda::kOutOfMemory)
    fail(*owner, EDDY_OUT_OF_MEMORY, "out of memory on the GPU, in {}", function);
  fail(*owner, EDDY_SYSTEM_ERROR, "the CUDA driver failed in {}: {}", function, nameOf(result));
}

void connect(Device &device) {
  loadDriver(device);
  chooseDevice(device);
  // The primary context is the one that the CUDA runtime uses, so its callers' memory is ours too.
  Handle retained = nullptr;
  device.must(device.retainContext, &retained, device.id);
  device.context = retained;
}

} // namespace eddy::runtime::gpu
