// The driver's functions for devices, contexts, memory, modules and streams.
#include "test/gpu/Calls.h"

#include <cstring>
#include <deque>
#include <map>

namespace eddy::emulator {
namespace {

using namespace runtime::cuda;

constexpr Result kInvalidValue = 1, kNoBinaryForGpu = 209, kNotFound = 500, kUnknown = 999;

/// With so few blocks, kernels must stride over their grid.
int multiprocessors() { return static_cast<int>(setting("MULTIPROCESSORS", 2)); }

using Stream = std::deque<std::function<void()>>;

std::mutex oneAtATime;
thread_local int pushedContexts = 0;
int retainedContexts = 0;
bool isInitialized = false;

void finish(Handle stream) {
  for (Stream &queue = *static_cast<Stream *>(stream); !queue.empty(); queue.pop_front())
    queue.front()();
}

Result hold(Handle *result, Handle made) {
  ++counters.held;
  *result = made;
  return kSuccess;
}

Result giveBack() {
  --counters.held;
  return kSuccess;
}

} // namespace

Counters counters;

Handle primaryContext() { return &retainedContexts; }

int64_t setting(const char *name, int64_t otherwise) {
  const char *text = std::getenv((std::string("EMULATED_CUDA_") + name).c_str());
  return text ? std::stoll(text) : otherwise;
}

void enqueue(Handle stream, std::function<void()> work) {
  require(stream != nullptr, "the default stream is not emulated");
  static_cast<Stream *>(stream)->push_back(std::move(work));
}

Call::Call(const char *function, bool needsContext) : lock(oneAtATime) {
  require(!needsContext || pushedContexts > 0, "no context is current");
  fault = static_cast<Result>(setting(function, kSuccess));
  if (needsContext && std::cmp_equal(++counters.calls, setting("FAILING_CALL", 0)))
    fault = kUnknown;
}

// Those that give something back never fail, so that a test can tell what has been leaked.
extern "C" {

const Counters *emulatedCounters() { return &counters; }

Result cuGetErrorName(Result error, const char **name) {
  static const std::map<Result, const char *> kNames = {{kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
                                                        {kNotFound, "CUDA_ERROR_NOT_FOUND"},
                                                        {kUnknown, "CUDA_ERROR_UNKNOWN"}};
  *name = kNames.contains(error) ? kNames.at(error) : nullptr;
  return *name ? kSuccess : kInvalidValue;
}

Result cuDriverGetVersion(int *version) {
  *version = static_cast<int>(setting("VERSION", 12040));
  return kSuccess;
}

Result cuInit(unsigned flags) {
  EDDY_CALL(false);
  require(flags == 0, "cuInit takes no flags");
  isInitialized = true;
  return kSuccess;
}

Result cuDeviceGetCount(int *count) {
  require(isInitialized, "cuInit must come first");
  *count = 1;
  return kSuccess;
}

Result cuDeviceGet(int *device, int ordinal) {
  require(ordinal == 0, "there is one device");
  *device = 0;
  return kSuccess;
}

Result cuDeviceGetAttribute(int *value, int attribute, int) {
  auto capability = static_cast<int>(setting("CAPABILITY", 90));
  *value = std::map{std::pair{kMultiprocessorCount, multiprocessors()},
                    {kCooperativeLaunch, static_cast<int>(setting("COOPERATES", 1))},
                    {kCapabilityMajor, capability / 10},
                    {kCapabilityMinor, capability % 10}}
               .at(attribute);
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(Handle *context, int) {
  EDDY_CALL(false);
  ++retainedContexts;
  return hold(context, primaryContext());
}

Result cuDevicePrimaryCtxRelease_v2(int) {
  Call call(__func__, false);
  require(retainedContexts-- > 0, "the context has not been retained");
  return giveBack();
}

Result cuCtxPushCurrent_v2(Handle context) {
  EDDY_CALL(false);
  require(context == primaryContext() && retainedContexts > 0, "the context is not valid");
  ++pushedContexts;
  return hold(&context, context);
}

Result cuCtxPopCurrent_v2(Handle *context) {
  Call call(__func__);
  --pushedContexts;
  *context = primaryContext();
  return giveBack();
}

Result cuModuleLoadDataEx(Handle *module, const void *image, unsigned, int *, void **) {
  EDDY_CALL();
  const auto *ptx = static_cast<const char *>(image);
  if (std::strncmp(ptx, "\177ELF", 4) == 0) {
    ++counters.cubins;
    return kNoBinaryForGpu;
  }
  ++counters.modules;
  if (std::strstr(ptx, ".extern .func") && setting("RESOLVES_EXTERNALS", 1) == 0)
    return kNotFound;
  return hold(module, loadModule(ptx).release());
}

Result cuModuleUnload(Handle module) {
  Call call(__func__);
  delete static_cast<Module *>(module);
  return giveBack();
}

Result cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  EDDY_CALL();
  *function = static_cast<Module *>(module)->find(name);
  return *function ? kSuccess : kNotFound;
}

Result cuMemAlloc_v2(Address *address, size_t bytes) {
  EDDY_CALL();
  require(bytes > 0, "an allocation cannot be empty");
  if (std::cmp_greater(allocatedBytes() + bytes, setting("MEMORY", int64_t{4} << 30)))
    return kOutOfMemory;
  ++counters.allocations;
  return hold(reinterpret_cast<Handle *>(address), allocate(bytes));
}

Result cuMemFree_v2(Address address) {
  Call call(__func__);
  release(address);
  return giveBack();
}

Result cuMemAllocHost_v2(void **memory, size_t bytes) {
  EDDY_CALL();
  return hold(memory, std::malloc(bytes));
}

Result cuMemFreeHost(void *memory) {
  Call call(__func__);
  std::free(memory);
  return giveBack();
}

Result cuPointerGetAttributes(unsigned count, int *attributes, void **values, Address address) {
  for (unsigned index = 0; index < count; ++index)
    *static_cast<unsigned *>(values[index]) =
        attributes[index] == kPointerMemoryType && isOnDevice(address) ? kDeviceMemory : 0;
  return kSuccess;
}

Result cuMemcpyHtoDAsync_v2(Address to, const void *from, size_t bytes, Handle stream) {
  EDDY_CALL();
  counters.uploadedBytes += bytes;
  enqueue(stream, [=] { std::memcpy(resolve(to, bytes), from, bytes); });
  return kSuccess;
}

Result cuMemcpyDtoHAsync_v2(void *to, Address from, size_t bytes, Handle stream) {
  EDDY_CALL();
  enqueue(stream, [=] { std::memcpy(to, resolve(from, bytes), bytes); });
  return kSuccess;
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Handle stream) {
  EDDY_CALL();
  enqueue(stream, [=] { std::memcpy(resolve(to, bytes), resolve(from, bytes), bytes); });
  return kSuccess;
}

Result cuStreamCreate(Handle *stream, unsigned) {
  EDDY_CALL();
  return hold(stream, new Stream);
}

Result cuStreamDestroy_v2(Handle stream) {
  Call call(__func__);
  require(static_cast<Stream *>(stream)->empty(), "a stream still has work");
  delete static_cast<Stream *>(stream);
  return giveBack();
}

Result cuStreamSynchronize(Handle stream) {
  Call call(__func__);
  ++counters.synchronizations;
  finish(stream);
  return call.fault;
}

Result cuLaunchKernel(Handle function, unsigned gridX, unsigned gridY, unsigned gridZ,
                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned, Handle stream,
                      void **parameters, void **) {
  EDDY_CALL();
  ++counters.launches;
  Launch launch(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, parameters);
  enqueue(stream, [=] { launch.run(); });
  return kSuccess;
}

Result cuLaunchCooperativeKernel(Handle function, unsigned gridX, unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY, unsigned blockZ, unsigned,
                                 Handle stream, void **parameters) {
  EDDY_CALL();
  require(std::cmp_less_equal(gridX, multiprocessors()), "a cooperative grid may not fit at once");
  ++counters.launches;
  Launch launch(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, parameters);
  launch.isCooperative = true;
  enqueue(stream, [=] { launch.run(); });
  return kSuccess;
}
}

// Each function has the type that the runtime calls it by.
#define EDDY_CHECK_TYPE(member, symbol, ...)                                                       \
  static_assert(std::is_same_v<decltype(symbol), Result(__VA_ARGS__)>);
EDDY_CUDA_FUNCTIONS(EDDY_CHECK_TYPE)

} // namespace eddy::emulator
