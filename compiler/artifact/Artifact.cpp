#include "compiler/artifact/Artifact.h"

#include "compiler/artifact/DataObject.h"
#include "compiler/artifact/Depfile.h"
#include "compiler/artifact/Description.h"
#include "compiler/artifact/EntryPoints.h"
#include "compiler/artifact/Header.h"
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

/// By default a program looks for the library in its own folder. A bare file name would leave it
/// unfound unless the program is also linked with a search path.
std::string sonameOf(const OutputFiles &files) {
  return files.soname.value_or("$ORIGIN/" + files.library.filename().string());
}

} // namespace

void writeLibrary(const Artifact &artifact, const Target &target, const OutputFiles &files) {
  files.checkAgainst(artifact.sources);
  std::deque<PendingFile> outputs;
  PendingFile &library = outputs.emplace_back(files.library);
  if (!files.depfile.empty())
    outputs.emplace_back(files.depfile).write(depfileText(files.library, artifact.sources));
  std::optional<WeightFile> separate;
  if (!files.weights.empty())
    outputs.emplace_back(files.weights).write([&](llvm::raw_ostream &out) {
      separate = {files.weights.filename(), writeWeightFile(out, artifact.weights)};
    });

  llvm::ArrayRef<Weight> embedded =
      separate ? llvm::ArrayRef<Weight>() : llvm::ArrayRef(artifact.weights);
  // The weights come first. Between code and its constants, 2 GB would put them out of its reach.
  std::deque<PendingFile> objects;
  objects.emplace_back(files.library)
      .write(makeDataObject(target, embedded, embeddedDescription(artifact, separate)));
  objects.emplace_back(files.library).write(compileEntryPoints(artifact, target, separate));
  for (const std::string &object : artifact.objects)
    objects.emplace_back(files.library).write(object);
  linkLibrary(artifact, target, std::move(objects), embedded, library, sonameOf(files));
  outputs.emplace_back(files.header()).write(headerText(artifact));
  commitTogether(outputs);
}

} // namespace eddy::artifact
