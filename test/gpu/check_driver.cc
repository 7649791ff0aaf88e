// Compiles only if runtime/gpu/Driver.h agrees with NVIDIA's header.
#include "runtime/gpu/Driver.h"

#include <cuda.h>
#include <type_traits>

using namespace eddy::runtime::cuda;

/// Whether two parameters are passed alike: integers and addresses of one size, in one register.
template <typename Ours, typename Theirs>
constexpr bool kAlike = sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs> &&
                        !std::is_class_v<Theirs>;

template <typename... Ours, typename... Theirs>
constexpr bool matches(Function<Ours...>, CUresult (*)(Theirs...)) {
  return (kAlike<Ours, Theirs> && ...);
}

#define CHECK_FUNCTION(member, symbol, ...) static_assert(matches(Function<__VA_ARGS__>{}, symbol));
EDDY_CUDA_FUNCTIONS(CHECK_FUNCTION)
EDDY_CUDA_GRAPH_FUNCTIONS(CHECK_FUNCTION)

static_assert(kSuccess == CUDA_SUCCESS && kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(kUnsupportedPtxVersion == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
static_assert(kMultiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kCooperativeLaunch == CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
static_assert(kErrorLogBuffer == CU_JIT_ERROR_LOG_BUFFER);
static_assert(kErrorLogBufferBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(kPointerMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(kPointerDeviceOrdinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(kDeviceMemory == CU_MEMORYTYPE_DEVICE);
static_assert(kKernelNode == CU_GRAPH_NODE_TYPE_KERNEL);
static_assert(kConditionalNode == CU_GRAPH_NODE_TYPE_CONDITIONAL);
static_assert(kIf == CU_GRAPH_COND_TYPE_IF && kWhile == CU_GRAPH_COND_TYPE_WHILE);

#define CHECK_FIELD(ours, theirs)                                                                  \
  static_assert(offsetof(NodeParameters, ours) == offsetof(CUgraphNodeParams, theirs));
static_assert(sizeof(NodeParameters) == sizeof(CUgraphNodeParams));
CHECK_FIELD(kernel.function, kernel.func)
CHECK_FIELD(kernel.grid, kernel.gridDimX)
CHECK_FIELD(kernel.block, kernel.blockDimX)
CHECK_FIELD(kernel.sharedBytes, kernel.sharedMemBytes)
CHECK_FIELD(kernel.parameters, kernel.kernelParams)
CHECK_FIELD(kernel.context, kernel.ctx)
CHECK_FIELD(conditional.handle, conditional.handle)
CHECK_FIELD(conditional.type, conditional.type)
CHECK_FIELD(conditional.bodyCount, conditional.size)
CHECK_FIELD(conditional.bodies, conditional.phGraph_out)
CHECK_FIELD(conditional.context, conditional.ctx)
