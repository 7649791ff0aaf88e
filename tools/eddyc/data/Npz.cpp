// Debian has no static libzip, and its minizip misreads the records for arrays of 2 GB and more.

#include "tools/eddyc/data/Npz.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>

#define ZLIB_CONST
#include <zlib.h>

namespace eddy::cli {
namespace {

using llvm::StringRef;

constexpr llvm::StringLiteral kFile = "PK\3\4", kEntry = "PK\1\2", kEnd = "PK\5\6",
                              kLocator64 = "PK\6\7";
constexpr uint64_t kFileBytes = 30, kEntryBytes = 46, kLocator64Bytes = 20;

StringRef piece(StringRef bytes, uint64_t offset, uint64_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset)
    throw Error("it is not a whole .npz archive");
  return bytes.substr(offset, length);
}

uint64_t number(StringRef bytes, uint64_t offset, unsigned length) {
  uint64_t start = 0;
  return llvm::DataExtractor(piece(bytes, offset, length), /*IsLittleEndian=*/true, 8)
      .getUnsigned(&start, length);
}

uint64_t firstEntry(StringRef archive) {
  uint64_t end = archive.rfind(kEnd), locator = end - kLocator64Bytes;
  uint64_t narrow = number(piece(archive, end, 22), 16, 4);
  return archive.substr(locator).starts_with(kLocator64)
             ? number(archive.substr(number(archive, locator + 8, 8)), 48, 8)
             : narrow;
}

/// A number that its field cannot hold is among the entry's extra data.
void widen(llvm::MutableArrayRef<uint64_t> numbers, StringRef extra) {
  while (extra.size() >= 4 && number(extra, 0, 2) != 1)
    extra = extra.substr(4 + number(extra, 2, 2));
  uint64_t place = 4;
  for (uint64_t &each : numbers)
    if (each == UINT32_MAX)
      each = number(extra, std::exchange(place, place + 8), 8);
}

/// The size that the archive states may be false, so this goes by pieces.
llvm::SmallVector<char, 0> inflated(StringRef packed) {
  constexpr size_t kPieceBytes = 1 << 16;
  z_stream stream{.next_in = packed.bytes_begin()};
  int status = inflateInit2(&stream, -MAX_WBITS);
  llvm::scope_exit end([&] { inflateEnd(&stream); });
  llvm::SmallVector<char, 0> bytes;
  while (status == Z_OK) {
    bytes.resize_for_overwrite(stream.total_out + kPieceBytes);
    stream.next_out = reinterpret_cast<Bytef *>(&bytes[stream.total_out]);
    stream.avail_out = kPieceBytes;
    stream.avail_in = std::min(kPieceBytes, packed.size() - stream.total_in);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  bytes.truncate(stream.total_out);
  return bytes;
}

} // namespace

bool isNpz(std::string_view bytes) {
  return StringRef(bytes).starts_with(kFile) || StringRef(bytes).starts_with(kEnd);
}

Npz::Npz(std::unique_ptr<llvm::MemoryBuffer> bytes) : file(std::move(bytes)) {
  StringRef archive = file->getBuffer();
  for (uint64_t place = firstEntry(archive); piece(archive, place, 4) == kEntry;) {
    StringRef entry = archive.substr(place);
    StringRef name = piece(entry, kEntryBytes, number(entry, 28, 2));
    uint64_t length = kEntryBytes + name.size() + number(entry, 30, 2) + number(entry, 32, 2);
    if (name.consume_back(".npy") && !places.emplace(name, place).second)
      throw Error("it has two arrays named '{}'", name.str());
    place += length;
  }
}

std::unique_ptr<llvm::MemoryBuffer> Npz::read(uint64_t place) const {
  StringRef archive = file->getBuffer(), entry = archive.substr(place);
  uint64_t method = number(entry, 10, 2), isEncrypted = number(entry, 8, 2) & 1;
  if (isEncrypted || (method != 0 && method != Z_DEFLATED))
    throw Error("it is encrypted, or compressed by another method than deflate");
  std::array numbers{number(entry, 24, 4), number(entry, 20, 4), number(entry, 42, 4)};
  widen(numbers, piece(entry, kEntryBytes + number(entry, 28, 2), number(entry, 30, 2)));
  auto [size, packedSize, offset] = numbers;
  StringRef header = archive.substr(offset);
  StringRef packed =
      piece(header, kFileBytes + number(header, 26, 2) + number(header, 28, 2), packedSize);
  auto bytes = std::make_unique<llvm::SmallVectorMemoryBuffer>(
      method == Z_DEFLATED ? inflated(packed) : llvm::to_vector<0>(packed),
      /*RequiresNullTerminator=*/false);
  if (bytes->getBufferSize() != size ||
      llvm::crc32(llvm::arrayRefFromStringRef(bytes->getBuffer())) != number(entry, 16, 4))
    throw Error("it is damaged: its CRC is wrong");
  return bytes;
}

} // namespace eddy::cli
