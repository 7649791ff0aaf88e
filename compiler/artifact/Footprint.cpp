#include "compiler/artifact/Footprint.h"

#include "compiler/artifact/Ports.h"
#include "dialects/support/Error.h"
#include "runtime/core/ElementTypes.h"
#include "runtime/core/Pool.h"

namespace eddy::artifact {
namespace {

/// All but very large models get this one figure, where there is an operating system.
constexpr uint64_t kLeastBytes = 128 << 10;
/// For what no object lists: the runtime, the C library, the thread's descriptor, pushed
/// arguments, and the frames of the tiles that a kernel calls.
constexpr uint64_t kUnlistedBytes = 32 << 10, kUnlistedOnBareMetal = 3 << 10;
/// The run function's caller pushes a pointer for each port, and the function copies it.
constexpr uint64_t kBytesPerPort = 2 * sizeof(void *);
/// A return address, and the padding that aligns a frame to a cache line.
constexpr uint64_t kBytesPerCall = 8 + 64;
/// The largest page of any target.
constexpr uint64_t kPageBytes = 64 << 10;

/// Absent unless it is a tensor of numbers with a fixed shape.
std::optional<int64_t> fixedElements(const Port &port) {
  if (port.kind != Port::Kind::Tensor || port.elementType == EDDY_STRING || !port.shape)
    return std::nullopt;
  uint64_t count = 1;
  for (const Port::Dimension &dimension : *port.shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, dimension.size.value_or(INT64_MAX));
  constexpr uint64_t kMost = uint64_t{1} << 48;
  return count <= kMost ? std::optional<int64_t>(count) : std::nullopt;
}

} // namespace

int64_t stackBytes(const Artifact &artifact) {
  uint64_t largestControl = 0, largestKernel = 0;
  for (const codegen::Object &object : artifact.objects) {
    // Recursion keeps its frames on the heap, so a control function is on the stack at most once.
    uint64_t all = 0, largest = 0;
    for (uint64_t frame : object.frames) {
      all += frame + kBytesPerCall;
      largest = std::max(largest, frame + kBytesPerCall);
    }
    if (!object.hasKernels)
      largestControl = std::max(largestControl, all);
    else
      largestKernel = std::max(largestKernel, largest);
  }
  size_t ports = artifact.signature.inputs.size() + artifact.signature.outputs.size();
  uint64_t bytes = largestControl + largestKernel + (ports * kBytesPerPort);
  if (artifact.platform().system == System::BareMetal)
    return static_cast<int64_t>(llvm::alignTo(bytes + kUnlistedOnBareMetal, 1 << 10));
  return static_cast<int64_t>(
      llvm::alignTo(std::max(bytes + kUnlistedBytes, kLeastBytes), kPageBytes));
}

std::optional<int64_t> sufficientArenaBytes(const Artifact &artifact) {
  using runtime::kFieldBytes;
  if (!artifact.allocations.bound)
    return std::nullopt;
  runtime::Layout layout = artifact.platform().layout();
  const Signature &signature = artifact.signature;
  int64_t inputs = std::ssize(signature.inputs), outputs = std::ssize(signature.outputs);
  int64_t states = std::ssize(signature.states);
  // The arena's alignment and its accounts come first.
  int64_t bytes = 2 * runtime::kBlockHeaderBytes + layout.context + *artifact.allocations.bound;
  auto addBlocks = [&](int64_t count, int64_t size) {
    bytes += count * runtime::Pool::footprintOf(size);
  };
  for (int64_t ports : {inputs, outputs}) {
    addBlocks(1, (ports + states) * layout.slot);
    addBlocks(1, ports * layout.pointer);
  }
  addBlocks(1, artifact.arenaBytes);
  addBlocks(1, inputs * kFieldBytes);

  int64_t outputFields = outputs;
  for (auto [number, port] :
       llvm::enumerate(llvm::concat<const Port>(signature.inputs, signature.outputs))) {
    std::optional<int64_t> count = fixedElements(port);
    if (!count)
      return std::nullopt;
    bool isInput = number < signature.inputs.size();
    int64_t bits = runtime::elementType(port.elementType).bits;
    if (isInput && (bits < 8 || port.elementType == EDDY_BOOL))
      addBlocks(1, *count);
    else if (bits < 8)
      addBlocks(2, llvm::divideCeilSigned(*count * bits, 8));
    outputFields += isInput ? 0 : std::ssize(*port.shape);
  }
  addBlocks(2, outputFields * kFieldBytes);

  if (signature.isStateful()) {
    addBlocks(1, states * (layout.slot + 2 * kFieldBytes));
    addBlocks(2, states * (layout.slot + kFieldBytes));
  }
  for (const StatePort &state : signature.states) {
    std::optional<int64_t> count = fixedElements(state.port);
    if (!count)
      return std::nullopt;
    // The present value, the one last read, and two while a new one is set.
    addBlocks(4, *count * runtime::elementType(state.port.elementType).bits / 8);
  }
  return bytes;
}

void checkFits(const Artifact &artifact, const Platform &platform, bool embedsWeights) {
  auto weights = static_cast<int64_t>(totalBytes(artifact.weights));
  int64_t largest = artifact.allocations.largestTensor;
  if (embedsWeights && weights > platform.embeddedBytes)
    throw Error("the weights take {} bytes, but a library for {} holds at most {}{}", weights,
                platform.name, platform.embeddedBytes,
                platform.isHosted() ? "; write them to a file, with --weights" : "");
  if (largest > platform.tensorBytes || artifact.arenaBytes > platform.tensorBytes)
    throw Error("the model's tensors need {} bytes in one piece, but {} has at most {}",
                std::max(largest, artifact.arenaBytes), platform.name, platform.tensorBytes);
  auto total = llvm::SaturatingAdd<uint64_t>(weights, artifact.arenaBytes, largest);
  if (platform.memoryBytes < INT64_MAX && std::cmp_greater(total, platform.memoryBytes))
    throw Error("the model needs {} bytes with its weights, but {} has at most {}", total,
                platform.name, platform.memoryBytes);
}

} // namespace eddy::artifact
