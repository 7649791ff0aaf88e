// Room for the constants that the compiler computes.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <memory>

namespace eddy::nn {

inline constexpr size_t kStorageAlignment = 64;

/// Zeroed bytes. The first few megabytes in use are on the heap. Further ones are in mapped
/// temporary files without names, unless the temporary folder has no room.
class Storage {
public:
  explicit Storage(size_t size);

  llvm::MutableArrayRef<char> bytes() const { return {start.get(), size}; }
  /// Keeps the bytes alive, without holding a file open.
  std::shared_ptr<const void> owner() const { return start; }

  /// Unlike a store to `bytes`, this makes no page of a file resident. Throws `Error`.
  void write(size_t offset, llvm::ArrayRef<char> from) const;

private:
  struct File;

  std::shared_ptr<char> start;
  size_t size;
  std::shared_ptr<File> file;
};

} // namespace eddy::nn
