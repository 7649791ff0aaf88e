#include "compiler/link/PendingFile.h"

#include "dialects/Error.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Signals.h>

namespace eddy::link {

PendingFile::PendingFile(std::filesystem::path path) : destination(std::move(path)) {
  std::string name = destination.string();
  if (llvm::sys::fs::exists(name) && !llvm::sys::fs::is_regular_file(name))
    throw Error("cannot write '{}': it is not a regular file", name);
  // Not llvm::sys::fs::TempFile, which would also replace each % in the names of the folders.
  llvm::SmallString<32> unique;
  llvm::sys::fs::createUniquePath(".eddyc-%%%%%%%%%%%%%%%%", unique, /*MakeAbsolute=*/false);
  temporary = std::filesystem::absolute(destination).parent_path() / unique.c_str();
  llvm::sys::RemoveFileOnSignal(temporary);
}

PendingFile::~PendingFile() {
  std::ignore = llvm::sys::fs::remove(temporary);
  llvm::sys::DontRemoveFileOnSignal(temporary);
}

void PendingFile::write(llvm::function_ref<void(llvm::raw_ostream &)> writer) {
  std::error_code failure;
  llvm::raw_fd_ostream out(temporary, failure, llvm::sys::fs::CD_CreateNew);
  check(failure);
  writer(out);
  out.close();
  failure = out.error();
  out.clear_error();
  check(failure);
}

void PendingFile::write(llvm::StringRef bytes) {
  write([&](llvm::raw_ostream &out) { out << bytes; });
}

void PendingFile::copy(const PendingFile &other) {
  std::error_code failure;
  std::filesystem::copy_file(other.temporary, temporary, failure);
  check(failure);
}

void PendingFile::commit() { check(llvm::sys::fs::rename(temporary, destination.string())); }

void PendingFile::check(std::error_code failure) const {
  if (failure)
    throw Error("cannot write '{}': {}", destination.string(), failure.message());
}

void writeFile(const std::filesystem::path &path, llvm::StringRef bytes) {
  PendingFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace eddy::link
