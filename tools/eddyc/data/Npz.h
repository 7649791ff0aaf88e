// NumPy's .npz archives, which are zip files of .npy files.
#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include <map>

namespace eddy::cli {

bool isNpz(std::string_view bytes);

/// Its functions throw `Error`.
class Npz {
public:
  explicit Npz(std::unique_ptr<llvm::MemoryBuffer> bytes);

  /// Each array's place in the archive, by the array's name.
  const std::map<std::string, uint64_t> &arrays() const { return places; }
  /// The .npy file at a place.
  std::unique_ptr<llvm::MemoryBuffer> read(uint64_t place) const;

private:
  std::unique_ptr<llvm::MemoryBuffer> file;
  std::map<std::string, uint64_t> places;
};

} // namespace eddy::cli
