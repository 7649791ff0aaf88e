// Which file, or which array of an .npz archive, is meant for which port.
#pragma once

#include "runtime/eddy.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace eddy::cli {

/// A port with a negative position is found only by its name.
using Ports = std::span<const eddy_port>;

/// A value that is still in its file.
struct Stored {
  /// Quoted, for messages.
  std::string place;
  /// Gives the bytes of a .pb or .npy file, or throws `Error`.
  std::function<std::unique_ptr<llvm::MemoryBuffer>()> read;
};

/// What is given for each port.
using Matches = std::vector<std::optional<Stored>>;

/// `role` is "input" or "output".
std::filesystem::path dataSetFile(const std::filesystem::path &folder, const char *role,
                                  const eddy_port &port);

/// Whether a data set is an .npz archive, rather than a folder.
bool isArchive(const std::filesystem::path &dataSet);

/// Files go by the names inside them, or else by their numbers.
Matches matchFolder(const std::filesystem::path &folder, const char *role, Ports ports);

/// Says whether an array that no port is named for may be passed over.
using Excuse = llvm::function_ref<bool(llvm::StringRef name)>;

/// Arrays go by their names, and NumPy's `arr_K` by its number.
Matches matchArchive(const std::filesystem::path &archive, Ports ports, Excuse isExcused);

/// Each argument is NAME=FILE, or an archive.
Matches matchArguments(const std::vector<std::string> &arguments, Ports ports, Excuse isExcused);

} // namespace eddy::cli
