// Output files that appear whole or not at all.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <deque>
#include <filesystem>

namespace eddy::artifact {

/// A file under a temporary name beside its destination. Unless it is committed it goes away, also
/// when a signal ends the process. Failures throw `Error`.
class PendingFile {
public:
  /// The temporary name has at least `nameBytes`.
  explicit PendingFile(std::filesystem::path path, size_t nameBytes = 0);
  PendingFile(const PendingFile &) = delete;
  PendingFile &operator=(const PendingFile &) = delete;
  ~PendingFile();

  const std::filesystem::path &path() const { return destination; }
  const std::string &temporaryPath() const { return temporary; }

  void write(llvm::function_ref<void(llvm::raw_ostream &)> writer);
  void write(llvm::StringRef bytes);
  /// Fills the file with zeros for which the disk has room.
  void allocate(uint64_t bytes);
  void copyPermissions(const PendingFile &other);
  /// Replaces the destination in one step.
  void commit();

private:
  void check(std::error_code failure) const;

  std::filesystem::path destination;
  std::string temporary;
};

/// A signal that would end the process waits until the last file is committed.
void commitTogether(std::deque<PendingFile> &files);

/// Writes all of a file or none of it.
void writeFile(const std::filesystem::path &path, llvm::StringRef bytes);

} // namespace eddy::artifact
