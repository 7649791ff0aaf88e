// The device's memory, as the host hands it out.
#include "runtime/gpu/Device.h"

namespace eddy::runtime::gpu {
namespace {

constexpr int64_t kFirstHeapBytes = int64_t{16} << 20;
constexpr int64_t kFirstChunkBytes = int64_t{1} << 20;

int64_t larger(int64_t left, int64_t right) { return left > right ? left : right; }

/// Returns null if the device is full.
Address tryAllocate(Device &device, int64_t bytes) {
  Address address = nullptr;
  cuda::Result result = device.allocate.call(&address, larger(bytes, 1));
  if (result != cuda::kSuccess && result != cuda::kOutOfMemory)
    device.failIn(device.allocate.name, result);
  return result == cuda::kSuccess ? address : nullptr;
}

[[noreturn]] void failForLackOf(Device &device, int64_t bytes) {
  fail(*device.owner, EDDY_OUT_OF_MEMORY, "out of memory on the GPU: cannot allocate {} bytes",
       bytes);
}

void release(Device &device, Address &address) {
  if (address)
    device.release.call(address);
  address = nullptr;
}

void release(Device &device, Staging &staging) {
  while (staging.count > 0)
    release(device, staging.chunks[--staging.count]);
}

} // namespace

Address allocate(Device &device, int64_t bytes) {
  Address address = tryAllocate(device, bytes);
  if (!address)
    failForLackOf(device, bytes);
  return address;
}

void growHeap(Device &device, int64_t wantedBytes) {
  Context &context = *device.owner;
  auto limit = static_cast<int64_t>(context.options.memory_limit);
  if (wantedBytes > limit)
    fail(context, EDDY_MEMORY_LIMIT,
         "the memory limit of {} bytes leaves no room for {} on the GPU", limit, wantedBytes);
  release(device, device.memory);
  // Each growth costs a new start of the run, so it must be by a factor, however small.
  int64_t base = larger(wantedBytes, kFirstHeapBytes / 2);
  for (int64_t spare = base; spare >= base / 8 && !device.memory; spare /= 2) {
    device.heapBytes = base + spare < limit ? base + spare : limit;
    device.memory = tryAllocate(device, eddy_model_gpu.arenaBytes + device.heapBytes);
  }
  if (!device.memory)
    failForLackOf(device, eddy_model_gpu.arenaBytes + device.heapBytes);
}

Address take(Device &device, Staging &staging, int64_t bytes) {
  bytes = __builtin_align_up(bytes, kDeviceAlignment);
  if (staging.count == 0 || bytes > staging.lastBytes - staging.used) {
    int64_t size = larger(larger(2 * staging.lastBytes, kFirstChunkBytes), bytes);
    if (staging.used == 0)
      release(device, staging);
    staging.chunks[staging.count] = allocate(device, size);
    ++staging.count;
    staging.lastBytes = size;
    staging.used = 0;
  }
  staging.used += bytes;
  return staging.chunks[staging.count - 1] + (staging.used - bytes);
}

void reset(Device &device, Staging &staging) {
  staging.used = 0;
  if (staging.count <= 1)
    return;
  Address largest = staging.chunks[--staging.count];
  release(device, staging);
  staging.chunks[staging.count++] = largest;
}

void releaseMemory(Device &device) {
  releaseWeights(device);
  release(device, device.state);
  release(device, device.memory);
  release(device, device.inputs);
  for (Staging &outputs : device.outputs)
    release(device, outputs);
}

} // namespace eddy::runtime::gpu
