#include "dialects/support/MappedFiles.h"

#include <mutex>
#include <sys/mman.h>
#include <vector>

namespace eddy {
namespace {

constexpr size_t kChunkBytes = 4 << 20;
/// A release takes time in proportion to all that is mapped, so a large model must have few.
constexpr uint64_t kMostReleasesPerPass = 256;

struct Tracked {
  std::mutex mutex;
  std::vector<std::weak_ptr<llvm::MemoryBuffer>> files;
  uint64_t bytesUntilRelease = 0;
};

Tracked &tracked() {
  static Tracked instance;
  return instance;
}

} // namespace

MappedFile trackPages(std::unique_ptr<llvm::MemoryBuffer> file) {
  MappedFile shared = std::move(file);
  if (shared->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap) {
    std::scoped_lock lock(tracked().mutex);
    tracked().files.emplace_back(shared);
  }
  return shared;
}

llvm::ErrorOr<MappedFile> mapFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return file.getError();
  return trackPages(std::move(*file));
}

void releasePagesAfter(uint64_t bytes) {
  auto &[mutex, files, bytesUntilRelease] = tracked();
  std::scoped_lock lock(mutex);
  if (bytes < bytesUntilRelease) {
    bytesUntilRelease -= bytes;
    return;
  }
  uint64_t mapped = 0;
  std::erase_if(files, [](const auto &entry) { return entry.expired(); });
  for (const auto &entry : files)
    if (MappedFile file = entry.lock()) {
      // LLVM's `dontNeedIfMmap` calls `posix_madvise`, which glibc ignores.
      madvise(const_cast<char *>(file->getBufferStart()), file->getBufferSize(), MADV_DONTNEED);
      mapped += file->getBufferSize();
    }
  bytesUntilRelease = std::max<uint64_t>(kChunkBytes, mapped / kMostReleasesPerPass);
}

void forEachChunk(llvm::ArrayRef<char> bytes,
                  llvm::function_ref<void(llvm::ArrayRef<char>)> visit) {
  while (!bytes.empty()) {
    llvm::ArrayRef<char> chunk = bytes.take_front(kChunkBytes);
    visit(chunk);
    releasePagesAfter(chunk.size());
    bytes = bytes.drop_front(chunk.size());
  }
}

} // namespace eddy
