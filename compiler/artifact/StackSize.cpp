#include "compiler/artifact/StackSize.h"

#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/DataExtractor.h>

namespace eddy::artifact {
namespace {

using llvm::object::ObjectFile;

/// All but very large models get this one figure.
constexpr uint64_t kLeastBytes = 128 << 10;
/// For what no object lists: the runtime, the C library, the thread's descriptor, pushed
/// arguments, and the small frame of a tile that a kernel calls.
constexpr uint64_t kUnlistedBytes = 32 << 10;
/// The run function's caller pushes a pointer for each port, and the function copies it.
constexpr uint64_t kBytesPerPort = 2 * sizeof(void *);
/// A return address, and the padding that aligns a frame to a cache line.
constexpr uint64_t kBytesPerCall = 8 + 64;
/// The largest page of any target.
constexpr uint64_t kPageBytes = 64 << 10;

llvm::SmallVector<uint64_t> framesOf(const ObjectFile &object) {
  llvm::SmallVector<uint64_t> frames;
  for (llvm::object::SectionRef section : object.sections()) {
    if (llvm::cantFail(section.getName()) != ".stack_sizes")
      continue;
    llvm::DataExtractor entries(llvm::cantFail(section.getContents()), object.isLittleEndian(),
                                object.getBytesInAddress());
    for (uint64_t offset = 0; entries.isValidOffset(offset);) {
      entries.getAddress(&offset);
      frames.push_back(entries.getULEB128(&offset) + kBytesPerCall);
    }
  }
  return frames;
}

bool holdsControlCode(const ObjectFile &object) {
  return llvm::any_of(object.symbols(), [](const llvm::object::SymbolRef &symbol) {
    return llvm::cantFail(symbol.getName()) == "eddy_model_main";
  });
}

} // namespace

int64_t stackBytes(const Artifact &artifact) {
  size_t ports = artifact.signature.inputs.size() + artifact.signature.outputs.size();
  uint64_t bytes = kUnlistedBytes + (ports * kBytesPerPort);
  uint64_t largestKernel = 0;
  for (const std::string &contents : artifact.objects) {
    auto object = llvm::cantFail(ObjectFile::createObjectFile({contents, "object"}));
    bool isControl = holdsControlCode(*object);
    // Recursion keeps its frames on the heap, so a control function is on the stack at most once.
    for (uint64_t frame : framesOf(*object)) {
      if (isControl)
        bytes += frame;
      else
        largestKernel = std::max(largestKernel, frame);
    }
  }
  return static_cast<int64_t>(
      llvm::alignTo(std::max(bytes + largestKernel, kLeastBytes), kPageBytes));
}

} // namespace eddy::artifact
