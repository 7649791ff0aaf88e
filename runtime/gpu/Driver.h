// The part of the CUDA driver's interface that artifacts use, so that they need no toolkit.
// test/gpu/check_driver.cc compares it with NVIDIA's header.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace eddy::runtime::cuda {

using Result = int;
/// A context, a module, a function, a stream, a graph or one of its nodes.
using Handle = void *;
/// An address in the device's memory, which the host must not follow.
using Address = char *;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kUnsupportedPtxVersion = 222;

inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kCooperativeLaunch = 95;
inline constexpr int kErrorLogBuffer = 5;
inline constexpr int kErrorLogBufferBytes = 6;
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kDeviceMemory = 2;
inline constexpr int kKernelNode = 0;
inline constexpr int kConditionalNode = 13;
inline constexpr int kIf = 0;
inline constexpr int kWhile = 1;

struct KernelNode {
  Handle function;
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void **parameters;
  void **extra;
  Handle kernel;
  Handle context;
};

struct ConditionalNode {
  uint64_t handle;
  int type;
  unsigned bodyCount;
  /// The driver sets it.
  Handle *bodies;
  Handle context;
};

/// What is not used must be zero.
struct NodeParameters {
  int type;
  int reserved[3];
  union {
    int64_t padding[29];
    KernelNode kernel;
    ConditionalNode conditional;
  };
  int64_t reservedEnd;
};

/// Each calls `X(member, symbol, parameters...)`. A symbol's suffix is part of its contract.
// clang-format off
#define EDDY_CUDA_FUNCTIONS(X) \
  X(errorName, cuGetErrorName, Result, const char **) \
  X(version, cuDriverGetVersion, int *) \
  X(initialize, cuInit, unsigned) \
  X(deviceCount, cuDeviceGetCount, int *) \
  X(device, cuDeviceGet, int *, int) \
  X(deviceAttribute, cuDeviceGetAttribute, int *, int, int) \
  X(retainContext, cuDevicePrimaryCtxRetain, Handle *, int) \
  X(releaseContext, cuDevicePrimaryCtxRelease_v2, int) \
  X(pushContext, cuCtxPushCurrent_v2, Handle) \
  X(popContext, cuCtxPopCurrent_v2, Handle *) \
  X(loadModule, cuModuleLoadDataEx, Handle *, const void *, unsigned, int *, void **) \
  X(unloadModule, cuModuleUnload, Handle) \
  X(function, cuModuleGetFunction, Handle *, Handle, const char *) \
  X(allocate, cuMemAlloc_v2, Address *, size_t) \
  X(release, cuMemFree_v2, Address) \
  X(allocatePinned, cuMemAllocHost_v2, void **, size_t) \
  X(releasePinned, cuMemFreeHost, void *) \
  X(pointerAttributes, cuPointerGetAttributes, unsigned, int *, void **, Address) \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void *, size_t, Handle) \
  X(download, cuMemcpyDtoHAsync_v2, void *, Address, size_t, Handle) \
  X(copy, cuMemcpyDtoDAsync_v2, Address, Address, size_t, Handle) \
  X(createStream, cuStreamCreate, Handle *, unsigned) \
  X(destroyStream, cuStreamDestroy_v2, Handle) \
  X(synchronize, cuStreamSynchronize, Handle) \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Handle, void **, void **) \
  X(launchTogether, cuLaunchCooperativeKernel, Handle, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, unsigned, Handle, void **)

#define EDDY_CUDA_GRAPH_FUNCTIONS(X) \
  X(createGraph, cuGraphCreate, Handle *, unsigned) \
  X(destroyGraph, cuGraphDestroy, Handle) \
  X(createCondition, cuGraphConditionalHandleCreate, uint64_t *, Handle, Handle, unsigned, \
    unsigned) \
  X(addNode, cuGraphAddNode_v2, Handle *, Handle, const Handle *, const void *, size_t, \
    NodeParameters *) \
  X(instantiate, cuGraphInstantiateWithFlags, Handle *, Handle, unsigned long long) \
  X(destroyExecutable, cuGraphExecDestroy, Handle) \
  X(launchGraph, cuGraphLaunch, Handle, Handle)
// clang-format on

/// A function of the driver, with its name for messages.
template <typename... Parameters>
struct Function {
  Result (*call)(Parameters...);
  const char *name;
};

struct Driver {
#define EDDY_CUDA_MEMBER(member, symbol, ...) Function<__VA_ARGS__> member;
  EDDY_CUDA_FUNCTIONS(EDDY_CUDA_MEMBER)
  EDDY_CUDA_GRAPH_FUNCTIONS(EDDY_CUDA_MEMBER)
#undef EDDY_CUDA_MEMBER
};

} // namespace eddy::runtime::cuda
