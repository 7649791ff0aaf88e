// Links objects into the files of each system, with LLD.
#pragma once

#include "compiler/artifact/Artifact.h"
#include "compiler/artifact/PendingFile.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include <deque>

namespace eddy::artifact {

/// What goes into a library beside the artifact's objects, its linked files and the runtime.
struct Link {
  const Artifact &artifact;
  const OutputFiles &files;
  /// Those that it holds itself.
  llvm::ArrayRef<Weight> weights;
  std::string description;
  std::string entryPoints;
  /// The first is the library. Its companions, such as the header, are added.
  std::deque<PendingFile> &outputs;
};

// Only the entry points stay visible. These throw `Error`.
void linkElf(const Link &link);
void linkDll(const Link &link);
void linkWasm(const Link &link);

/// One run of LLD.
class Linker {
public:
  /// The name of the file that LLD writes has at least `nameBytes`.
  explicit Linker(const Link &link, size_t nameBytes = 0)
      : link(link), linked(scratchPath(), nameBytes) {}

  void add(llvm::StringRef contents);
  /// Adds the weights in an object that LLVM writes, at the cost of some copies of them in memory.
  void addPlainWeights();
  /// Adds the entry points, the artifact's objects and the runtime.
  void addCode();
  void addSystemLibraries();

  /// The first word is the name that LLD has for this format. It is to write `outputPath`.
  void run(std::vector<std::string> command);
  const std::string &outputPath() const { return linked.temporaryPath(); }
  /// Writes LLD's output, and then `trailer`, to the library.
  void copyOutput(llvm::StringRef trailer = "") const;
  void copyPermissions() const { link.outputs.front().copyPermissions(linked); }

  std::unique_ptr<llvm::MemoryBuffer> read(const std::string &path) const;
  void check(llvm::Error error) const;

  /// LLD cannot write into a folder with a % in its name, so its outputs are copied from here.
  static std::filesystem::path scratchPath();

private:
  void checkRoom() const;

  const Link &link;
  std::deque<PendingFile> inputs;
  PendingFile linked;
};

} // namespace eddy::artifact
