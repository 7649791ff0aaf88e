#include "tools/eddyc/data/Npz.h"

#include "dialects/support/Error.h"

#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <minizip/unzip.h>

namespace eddy::cli {
namespace {

void *openArchive(llvm::StringRef bytes) {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void *, const void *own, int) -> void * {
    const auto &text = *static_cast<const llvm::StringRef *>(own);
    return fmemopen(const_cast<char *>(text.data()), text.size(), "rb");
  };
  return unzOpen2_64(&bytes, &functions);
}

void check(int status) {
  if (status == UNZ_CRCERROR)
    throw Error("it is damaged: its CRC is wrong");
  if (status < 0)
    throw Error("it is damaged, encrypted, or compressed by another method than deflate");
}

} // namespace

bool isNpz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

Npz::Npz(std::unique_ptr<llvm::MemoryBuffer> bytes)
    : file(std::move(bytes)), archive(nullptr, unzClose) {
  // An empty archive is only its last record, which minizip does not find at the very start.
  if (file->getBuffer().starts_with("PK\5\6"))
    return;
  archive.reset(openArchive(file->getBuffer()));
  if (!archive)
    throw Error("it is not a whole .npz archive");
  std::vector<char> text(UINT16_MAX + 1);
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    check(status);
    check(unzGetCurrentFileInfo64(archive.get(), nullptr, text.data(), text.size(), nullptr, 0,
                                  nullptr, 0));
    llvm::StringRef name = text.data();
    if (name.consume_back(".npy") && !places.emplace(name, unzGetOffset64(archive.get())).second)
      throw Error("it has two arrays named '{}'", name.str());
  }
}

std::unique_ptr<llvm::MemoryBuffer> Npz::read(uint64_t place) const {
  check(unzSetOffset64(archive.get(), place));
  check(unzOpenCurrentFile(archive.get()));
  // The size that the archive states may be false, and only reading to the end checks the CRC.
  constexpr size_t kChunkBytes = 1 << 16;
  llvm::SmallVector<char, 0> bytes;
  for (int count = 1; count > 0;) {
    size_t size = bytes.size();
    bytes.resize_for_overwrite(size + kChunkBytes);
    check(count = unzReadCurrentFile(archive.get(), &bytes[size], kChunkBytes));
    bytes.truncate(size + count);
  }
  check(unzCloseCurrentFile(archive.get()));
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         /*RequiresNullTerminator=*/false);
}

} // namespace eddy::cli
