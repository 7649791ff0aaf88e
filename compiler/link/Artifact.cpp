#include "compiler/link/Artifact.h"

#include "compiler/cpu/Target.h"
#include "compiler/link/DataObject.h"
#include "compiler/link/Description.h"
#include "compiler/link/EntryPoints.h"
#include "compiler/link/Header.h"
#include "compiler/link/PendingFile.h"
#include "dialects/Error.h"
#include "runtime/embedded/Files.h"

#include <lld/Common/Driver.h>

#include <deque>
#include <mutex>

LLD_HAS_DRIVER(elf)

namespace eddy::link {
namespace {

void runLinker(const std::deque<PendingFile> &inputs, const PendingFile &output,
               const std::filesystem::path &library, bool sanitized) {
  std::string compression = fmt::format("--compress-sections={}=zlib", kDescriptionSection);
  // Without a soname, the library's bytes do not depend on its file's name. Lazy binding would make
  // the first run slower than the others.
  std::vector<const char *> arguments = {"ld.lld",
                                         "-shared",
                                         "-Bsymbolic",
                                         sanitized ? "-zundefs" : "-zdefs",
                                         "--gc-sections",
                                         "--as-needed",
                                         "--eh-frame-hdr",
                                         "--build-id=fast",
                                         "--hash-style=gnu",
                                         "-znow",
                                         "--threads=1",
                                         compression.c_str(),
                                         "-o",
                                         output.temporaryPath().c_str()};
  for (const PendingFile &input : inputs)
    arguments.push_back(input.temporaryPath().c_str());

  // LLD keeps its state in a global.
  static std::mutex oneAtATime;
  std::scoped_lock lock(oneAtATime);
  std::string messages;
  llvm::raw_string_ostream out(messages);
  if (lld::lldMain(arguments, out, out, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw Error("cannot link '{}': {}", library.string(), llvm::StringRef(messages).trim().str());
}

/// The description also has the prefix, by which a loader finds the library's functions.
std::string embeddedDescription(const Artifact &artifact,
                                const std::optional<WeightFile> &weightFile) {
  llvm::json::Object description =
      parseDescription(describe(artifact.description, artifact.signature));
  description["prefix"] = artifact.prefix;
  if (weightFile)
    description["weight_file"] = validText(weightFile->name);
  if (!artifact.profile.empty())
    description["profile"] = parseDescription(artifact.profile);
  return llvm::formatv("{0}", llvm::json::Value(std::move(description)));
}

} // namespace

std::filesystem::path headerOf(const std::filesystem::path &library) {
  return std::filesystem::path(library).replace_extension(".h");
}

void writeLibrary(const Artifact &artifact, const cpu::Target &target,
                  const std::filesystem::path &library, const std::filesystem::path &weightFile) {
  checkPrefix(artifact.prefix);
  PendingFile result(library);
  std::deque<PendingFile> companions;
  std::optional<WeightFile> separate;
  if (!weightFile.empty())
    companions.emplace_back(weightFile).write([&](llvm::raw_ostream &out) {
      separate = {weightFile.filename(), writeWeightFile(out, artifact.weights)};
    });

  // The weights come first. Between code and its constants, 2 GB would put them out of its reach.
  std::deque<PendingFile> inputs;
  inputs.emplace_back(library).write([&](llvm::raw_ostream &out) {
    writeDataObject(out, target, separate ? std::vector<Weight>() : artifact.weights,
                    embeddedDescription(artifact, separate));
  });
  inputs.emplace_back(library).write(compileEntryPoints(artifact, target, separate));
  for (const std::string &object : artifact.objects)
    inputs.emplace_back(library).write(object);
  const runtime::TargetFiles &files = target.isX86() ? runtime::kX86Files : runtime::kAArch64Files;
  bool sanitized = target.sanitizer != cpu::Sanitizer::None;
  std::string_view runtimeObject = sanitized ? target.sanitizedRuntime : files.object;
  for (std::string_view file : {runtimeObject, files.libc, files.libm})
    inputs.emplace_back(library).write(llvm::StringRef(file));

  // LLD cannot write into a folder with a % in its name, so its output is copied there.
  PendingFile linked(std::filesystem::temp_directory_path() / "eddyc-linked.so");
  runLinker(inputs, linked, library, sanitized);
  inputs.clear();
  result.copy(linked);
  companions.emplace_back(headerOf(library)).write(headerText(artifact.prefix, artifact.signature));
  for (PendingFile &companion : companions)
    companion.commit();
  result.commit();
}

} // namespace eddy::link
