// The one copy of the weights on each GPU, which lasts while any context uses it.
#include "runtime/gpu/Device.h"

#include <pthread.h>

namespace eddy::runtime::gpu {
namespace {

constexpr int kMostDevices = 64;

struct Copy {
  Address address;
  int64_t users;
};

// Nothing may fail while it is held, as a failure does not return.
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
Copy copies[kMostDevices];

/// Returns null, or the function that failed with `result`.
const char *upload(Device &device, Address &address, cuda::Result &result) {
  int64_t bytes = eddy_model_gpu.weightBytes;
  const char *failed = nullptr;
  auto succeeds = [&](const auto &function, auto... arguments) {
    result = function.call(arguments...);
    failed = result == cuda::kSuccess ? nullptr : function.name;
    return !failed;
  };
  if (succeeds(device.allocate, &address, bytes) &&
      !(succeeds(device.upload, address, device.owner->weights, bytes, device.stream) &&
        succeeds(device.synchronize, device.stream)))
    device.release.call(address);
  return failed;
}

} // namespace

void holdWeights(Device &device) {
  if (eddy_model_gpu.weightBytes == 0)
    return;
  if (device.owner->options.gpu >= kMostDevices)
    fail(*device.owner, EDDY_INVALID_ARGUMENT, "only the first {} GPUs can be used", kMostDevices);
  Copy &copy = copies[device.owner->options.gpu];
  cuda::Result result = cuda::kSuccess;
  pthread_mutex_lock(&lock);
  const char *failed = copy.users == 0 ? upload(device, copy.address, result) : nullptr;
  if (!failed) {
    ++copy.users;
    device.weights = copy.address;
  }
  pthread_mutex_unlock(&lock);
  if (failed)
    device.failIn(failed, result);
}

void releaseWeights(Device &device) {
  if (!device.weights)
    return;
  pthread_mutex_lock(&lock);
  if (--copies[device.owner->options.gpu].users == 0)
    device.release.call(device.weights);
  pthread_mutex_unlock(&lock);
}

} // namespace eddy::runtime::gpu
