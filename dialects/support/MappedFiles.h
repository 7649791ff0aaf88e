// Files that the compiler maps, and whose pages it gives back as it goes through them.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include <memory>

namespace eddy {

using MappedFile = std::shared_ptr<llvm::MemoryBuffer>;

/// From now on, `releasePagesAfter` covers this file.
MappedFile trackPages(std::unique_ptr<llvm::MemoryBuffer> file);

llvm::ErrorOr<MappedFile> mapFile(const std::string &path);

/// Counts work on `bytes` of data. After every few megabytes, the pages of all mapped files leave
/// the process. They stay in the system's cache, and come back when they are next read.
void releasePagesAfter(uint64_t bytes);

/// Goes through `bytes` in order, without keeping them resident. The cuts depend only on the size.
void forEachChunk(llvm::ArrayRef<char> bytes, llvm::function_ref<void(llvm::ArrayRef<char>)> visit);

} // namespace eddy
