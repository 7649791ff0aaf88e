#include "compiler/artifact/PendingFile.h"

#include "dialects/support/Error.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Signals.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fcntl.h>

namespace eddy::artifact {
namespace {

/// Puts off a request to end while it lives. A signal mask would cover only one thread.
class HeldSignals {
public:
  HeldSignals() {
    struct sigaction hold = {};
    hold.sa_handler = [](int signal) { held = signal; };
    hold.sa_flags = SA_RESTART;
    for (auto [signal, action] : llvm::zip_equal(kSignals, previous))
      sigaction(signal, &hold, &action);
  }
  HeldSignals(const HeldSignals &) = delete;
  HeldSignals &operator=(const HeldSignals &) = delete;
  ~HeldSignals() {
    for (auto [signal, action] : llvm::zip_equal(kSignals, previous))
      sigaction(signal, &action, nullptr);
    if (int signal = held.exchange(0))
      std::raise(signal);
  }

private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  static inline std::atomic<int> held = 0;
  std::array<struct sigaction, kSignals.size()> previous{};
};

} // namespace

PendingFile::PendingFile(std::filesystem::path path, size_t nameBytes)
    : destination(std::move(path)) {
  std::string name = destination.string();
  // Whatever would make the commit fail must show now, before any other file is replaced.
  llvm::sys::fs::file_status status;
  if (std::error_code failure = llvm::sys::fs::status(name, status);
      failure != std::errc::no_such_file_or_directory)
    check(failure);
  if (llvm::sys::fs::exists(status) && !llvm::sys::fs::is_regular_file(status))
    throw Error("cannot write '{}': it is not a regular file", name);
  // Not llvm::sys::fs::TempFile, which would also replace each % in the names of the folders.
  llvm::SmallString<32> unique;
  llvm::sys::fs::createUniquePath(".eddyc-%%%%%%%%%%%%%%%%", unique, /*MakeAbsolute=*/false);
  unique.resize(std::max(unique.size(), nameBytes), '-');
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

void PendingFile::allocate(uint64_t bytes) {
  int file = -1;
  check(llvm::sys::fs::openFileForWrite(temporary, file, llvm::sys::fs::CD_CreateNew));
  int failure = posix_fallocate(file, 0, static_cast<off_t>(bytes));
  std::ignore = llvm::sys::fs::closeFile(file);
  check({failure, std::generic_category()});
}

void PendingFile::copyPermissions(const PendingFile &other) {
  llvm::ErrorOr<llvm::sys::fs::perms> permissions = llvm::sys::fs::getPermissions(other.temporary);
  check(permissions.getError());
  check(llvm::sys::fs::setPermissions(temporary, *permissions));
}

void PendingFile::commit() { check(llvm::sys::fs::rename(temporary, destination.string())); }

void PendingFile::check(std::error_code failure) const {
  if (failure)
    throw Error("cannot write '{}': {}", destination.string(), failure.message());
}

void commitTogether(std::deque<PendingFile> &files) {
  HeldSignals held;
  // The first file comes last, so a build tool that sees it can rely on the others.
  for (PendingFile &file : llvm::reverse(files))
    file.commit();
}

void writeFile(const std::filesystem::path &path, llvm::StringRef bytes) {
  PendingFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace eddy::artifact
