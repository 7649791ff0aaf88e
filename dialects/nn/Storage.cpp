#include "dialects/nn/Storage.h"

#include "dialects/support/Error.h"
#include "dialects/support/MappedFiles.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Signals.h>

#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <mutex>
#include <unistd.h>

namespace eddy::nn {
namespace {

namespace fs = llvm::sys::fs;

/// A small model needs no temporary file, and a tiny constant is not worth a system call.
constexpr size_t kHeapBytes = 8 << 20, kTinyBytes = 512;
/// Constants share files, because a process may have only so many mappings and open files. A file
/// goes away with its last constant.
constexpr size_t kSmallestFile = 64 << 20, kFilesPerDoubling = 16;
/// Left free for the linker, and for other programs.
constexpr uint64_t kSpareDiskBytes = 256 << 20;

std::atomic<size_t> heapBytesInUse = 0;

std::shared_ptr<char> allocateOnHeap(size_t size) {
  constexpr std::align_val_t kAlignment{kStorageAlignment};
  auto *bytes = static_cast<char *>(std::memset(operator new(size, kAlignment), 0, size));
  heapBytesInUse += size;
  return {bytes, [=](char *allocated) {
            heapBytesInUse -= size;
            operator delete(allocated, kAlignment);
          }};
}

} // namespace

struct Storage::File {
  File() = default;
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File() {
    if (descriptor >= 0)
      close(descriptor);
  }

  /// Null on any failure. The disk's blocks are taken at once, so no later store can lack one.
  static std::shared_ptr<File> create(size_t size) {
    auto file = std::make_shared<File>();
    llvm::SmallString<128> path;
    if (fs::createTemporaryFile("eddyc", "weights", file->descriptor, path))
      return nullptr;
    llvm::sys::RemoveFileOnSignal(path);
    llvm::scope_exit removeName([&] {
      std::ignore = fs::remove(path);
      llvm::sys::DontRemoveFileOnSignal(path);
    });
    llvm::ErrorOr<fs::space_info> space = fs::disk_space(path);
    if (!space || space->available < size + kSpareDiskBytes ||
        posix_fallocate(file->descriptor, 0, static_cast<off_t>(size)) != 0)
      return nullptr;
    auto mapped = llvm::WriteThroughMemoryBuffer::getFile(path);
    if (!mapped)
      return nullptr;
    file->unused = (*mapped)->getBuffer();
    file->mapping = trackPages(std::move(*mapped));
    return file;
  }

  int descriptor = -1;
  MappedFile mapping;
  llvm::MutableArrayRef<char> unused;
};

Storage::Storage(size_t size) : size(size) {
  static std::mutex mutex;
  static std::shared_ptr<File> current;
  static size_t bytesInFiles = 0;
  std::scoped_lock lock(mutex);
  size_t padded = llvm::alignTo(size, kStorageAlignment);
  bool needsFile = size > kTinyBytes && heapBytesInUse + size > kHeapBytes;
  if (needsFile && (!current || current->unused.size() < padded)) {
    size_t usual = std::max(kSmallestFile, bytesInFiles / kFilesPerDoubling);
    // A whole number of such constants fits, as the next ones often have the same size.
    current = File::create(llvm::alignTo(usual, padded));
    bytesInFiles += current ? current->unused.size() : 0;
  }
  if (!needsFile || !current) {
    start = allocateOnHeap(size);
    return;
  }
  file = current;
  start = {file->mapping, file->unused.data()};
  file->unused = file->unused.drop_front(padded);
}

void Storage::write(size_t offset, llvm::ArrayRef<char> from) const {
  forEachChunk(from, [&](llvm::ArrayRef<char> chunk) {
    char *to = start.get() + std::exchange(offset, offset + chunk.size());
    // If the system takes less, the mapping takes the rest.
    ssize_t written = !file ? 0
                            : pwrite(file->descriptor, chunk.data(), chunk.size(),
                                     to - file->mapping->getBufferStart());
    if (written < 0)
      throw Error("cannot write a temporary file: {}; TMPDIR chooses the folder",
                  std::strerror(errno));
    llvm::copy(chunk.drop_front(written), to + written);
  });
}

} // namespace eddy::nn
