#include "tools/eddyc/data/Npz.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <zip.h>

namespace eddy::cli {
namespace {

zip *openArchive(llvm::StringRef bytes) {
  zip_error_t error;
  zip_error_init(&error);
  llvm::scope_exit cleanUp([&] { zip_error_fini(&error); });
  zip_source_t *source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (zip *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr)
    return archive;
  zip_source_free(source);
  throw Error("it is not a whole .npz archive: {}", zip_error_strerror(&error));
}

} // namespace

bool isNpz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

Npz::Npz(std::unique_ptr<llvm::MemoryBuffer> bytes)
    : file(std::move(bytes)), archive(openArchive(file->getBuffer()), zip_discard) {
  for (int64_t place = 0; place < zip_get_num_entries(archive.get(), 0); ++place) {
    llvm::StringRef name = zip_get_name(archive.get(), place, ZIP_FL_ENC_GUESS);
    if (name.consume_back(".npy") && !places.emplace(name, place).second)
      throw Error("it has two arrays named '{}'", name.str());
  }
}

std::unique_ptr<llvm::MemoryBuffer> Npz::read(uint64_t place) const {
  std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> entry(zip_fopen_index(archive.get(), place, 0),
                                                           zip_fclose);
  if (!entry)
    throw Error("{}", zip_strerror(archive.get()));
  // The size that the archive states may be false, and only reading to the end checks the CRC.
  constexpr size_t kChunkBytes = 1 << 16;
  llvm::SmallVector<char, 0> bytes;
  for (int64_t count = 1; count > 0;) {
    size_t size = bytes.size();
    bytes.resize_for_overwrite(size + kChunkBytes);
    count = zip_fread(entry.get(), &bytes[size], kChunkBytes);
    if (count < 0)
      throw Error("{}", zip_file_strerror(entry.get()));
    bytes.truncate(size + count);
  }
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         /*RequiresNullTerminator=*/false);
}

} // namespace eddy::cli
