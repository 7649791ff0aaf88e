#include "compiler/artifact/Artifact.h"

#include "compiler/artifact/Depfile.h"
#include "compiler/artifact/Description.h"
#include "compiler/artifact/EntryPoints.h"
#include "compiler/artifact/Linker.h"
#include "dialects/support/Text.h"

#include <llvm/Support/FormatVariadic.h>

namespace eddy::artifact {
namespace {

/// The description also has the prefix, by which a loader finds the library's functions.
std::string embeddedDescription(const Artifact &artifact,
                                const std::optional<WeightFile> &weightFile) {
  llvm::json::Object description =
      parseDescription(withSignature(artifact.description, artifact.signature));
  description["prefix"] = artifact.prefix;
  if (weightFile)
    description["weight_file"] = validText(weightFile->name);
  if (!artifact.profile.empty())
    description["profile"] = parseDescription(artifact.profile);
  return llvm::formatv("{0}", llvm::json::Value(std::move(description)));
}

} // namespace

void writeLibrary(const Artifact &artifact, const OutputFiles &files) {
  files.checkAgainst(artifact.sources);
  std::deque<PendingFile> outputs;
  outputs.emplace_back(files.library);
  if (!files.depfile.empty())
    outputs.emplace_back(files.depfile).write(depfileText(files.library, artifact.sources));
  std::optional<WeightFile> separate;
  if (!files.weights.empty())
    outputs.emplace_back(files.weights).write([&](llvm::raw_ostream &out) {
      separate = {files.weights.filename(), writeWeightFile(out, artifact.weights)};
    });

  Link link{artifact,
            files,
            separate ? llvm::ArrayRef<Weight>() : llvm::ArrayRef(artifact.weights),
            embeddedDescription(artifact, separate),
            compileEntryPoints(artifact, separate),
            outputs};
  switch (artifact.platform().system) {
  case System::Linux:
  case System::BareMetal:
    linkElf(link);
    break;
  case System::Windows:
    linkDll(link);
    break;
  case System::Wasm:
    linkWasm(link);
    break;
  }
  commitTogether(outputs);
}

} // namespace eddy::artifact
