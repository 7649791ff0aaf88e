#include "compiler/artifact/Linker.h"

#include "compiler/artifact/DataObject.h"
#include "compiler/artifact/Description.h"
#include "compiler/artifact/Symbols.h"
#include "compiler/artifact/WeightFile.h"
#include "compiler/target/Target.h"
#include "dialects/support/Error.h"
#include "runtime/embedded/Files.h"

#include <lld/Common/Driver.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ArchiveWriter.h>

#include <mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

namespace eddy::artifact {
namespace {

namespace fs = std::filesystem;

class Linker {
public:
  Linker(const Artifact &artifact, std::deque<PendingFile> objects, llvm::ArrayRef<Weight> weights,
         PendingFile &library)
      : artifact(artifact), inputs(std::move(objects)), weights(weights), library(library) {}

  void add(llvm::StringRef contents) { inputs.emplace_back(library.path()).write(contents); }

  void writeShared(const runtime::TargetFiles &files, bool isSanitized, const std::string &soname) {
    add(files.libc);
    add(files.libm);
    // LLD reads a text file as a script.
    add(fmt::format("VERSION {{ {{ global: {}; local: *; }}; }}",
                    fmt::join(entryPointNames(artifact), "; ")));
    // After the writable sections, the weights get a segment of their own.
    if (totalBytes(weights) > 0)
      add(fmt::format("SECTIONS {{ {0} : {{ *({0}) }} }} INSERT BEFORE {1};", kWeightSection.str(),
                      kDescriptionSection));
    bool programDefinesFunctions =
        isSanitized || (!artifact.userFunctions.empty() && artifact.linkedFiles.empty());
    // Lazy binding would make the first run slower than the others.
    run({"-shared", "-Bsymbolic", programDefinesFunctions ? "-zundefs" : "-zdefs", "--as-needed",
         "--eh-frame-hdr", "--build-id=fast", "--hash-style=gnu", "-znow", "--soname", soname,
         fmt::format("--compress-sections={}=zlib", kDescriptionSection)});
    FilledElf filled(readLinked(), weights);
    library.write([&](llvm::raw_ostream &out) { filled.write(out); });
    library.copyPermissions(linked);
  }

  void writeObject() {
    joinObjects();
    FilledElf filled(hideSymbols(), weights);
    library.write([&](llvm::raw_ostream &out) { filled.write(out); });
  }

  void writeArchive() {
    joinObjects();
    std::string object = hideSymbols();
    FilledElf filled(object, weights);
    library.write([&](llvm::raw_ostream &out) {
      out << archiveHeaders(object, filled.size());
      filled.write(out);
    });
  }

private:
  void joinObjects() {
    // Groups would let the final link swap a function for another runtime's of the same name.
    std::vector<std::string> flags = {"-r", "--force-group-allocation"};
    for (const std::string &name : entryPointNames(artifact))
      flags.push_back("--undefined=" + name);
    run(std::move(flags));
  }

  /// All that precedes an archive's only member, which has the symbols of `object`. The sizes of
  /// ELF files are even, so no padding follows.
  std::string archiveHeaders(llvm::StringRef object, uint64_t memberBytes) const {
    std::string name = artifact.prefix + ".o", archive;
    llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, name));
    llvm::raw_string_ostream stream(archive);
    check(llvm::writeArchiveToStream(stream, member, llvm::SymtabWritingMode::NormalSymtab,
                                     llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                     /*Thin=*/false));
    constexpr size_t kSizeDigits = 10;
    std::string ending = fmt::format("{:<{}}`\n", memberBytes, kSizeDigits);
    if (std::to_string(memberBytes).size() > kSizeDigits)
      check(llvm::createStringError("an archive cannot hold 10 GB; use --weights"));
    archive.resize(archive.size() - object.size() - ending.size());
    return archive + ending;
  }

  std::string readLinked() const {
    auto file = llvm::MemoryBuffer::getFile(linked.temporaryPath());
    check(llvm::errorCodeToError(file.getError()));
    return (*file)->getBuffer().str();
  }

  /// Each model keeps its runtime to itself, so models of any version can share a program.
  std::string hideSymbols() const {
    using namespace llvm::objcopy;
    ConfigManager settings;
    std::vector<std::string> names = entryPointNames(artifact);
    for (const std::string &name : names)
      check(settings.Common.SymbolsToKeepGlobal.addMatcher(
          NameOrPattern::create(name, MatchStyle::Literal, nullptr)));
    auto object = llvm::object::createBinary(linked.temporaryPath());
    check(object.takeError());
    std::string hidden;
    llvm::raw_string_ostream out(hidden);
    check(executeObjcopyOnBinary(settings, *object->getBinary(), out));
    return hidden;
  }

  void run(std::vector<std::string> flags) {
    checkRoom();
    llvm::append_values(flags, "--gc-sections", "--threads=1", "-o", linked.temporaryPath());
    for (const PendingFile &input : inputs)
      flags.push_back(input.temporaryPath());
    // The dot keeps a name from being taken for a flag.
    for (const fs::path &file : artifact.linkedFiles)
      flags.push_back("." / file);
    std::vector<const char *> arguments = {"ld.lld"};
    for (const std::string &flag : flags)
      arguments.push_back(flag.c_str());

    // LLD keeps its state in a global.
    static std::mutex oneAtATime;
    std::scoped_lock lock(oneAtATime);
    std::string messages;
    llvm::raw_string_ostream out(messages);
    if (lld::lldMain(arguments, out, out, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
      check(llvm::createStringError(llvm::StringRef(messages).trim()));
    inputs.clear();
  }

  /// LLD maps its output, so a full disk would end it with SIGBUS.
  void checkRoom() const {
    constexpr uint64_t kPaddingBytes = 256 << 10;
    uint64_t bytes = kPaddingBytes;
    for (const PendingFile &input : inputs)
      bytes += fs::file_size(input.temporaryPath());
    for (const fs::path &file : artifact.linkedFiles)
      if (fs::is_regular_file(file))
        bytes += fs::file_size(file);
    PendingFile(linked.path()).allocate(bytes);
  }

  void check(llvm::Error error) const {
    if (error)
      throw Error("cannot link '{}': {}", library.path().string(),
                  llvm::toString(std::move(error)));
  }

  const Artifact &artifact;
  std::deque<PendingFile> inputs;
  llvm::ArrayRef<Weight> weights;
  PendingFile &library;
  /// LLD cannot write into a folder with a % in its name, so its output is copied there.
  PendingFile linked{fs::temp_directory_path() / fmt::format("eddyc-linked-{}", getpid())};
};

} // namespace

void linkLibrary(const Artifact &artifact, const Target &target, std::deque<PendingFile> objects,
                 llvm::ArrayRef<Weight> weights, PendingFile &library, const std::string &soname) {
  Linker linker(artifact, std::move(objects), weights, library);
  const runtime::TargetFiles &files = target.runtimeFiles();
  bool isSanitized = target.sanitizer != Sanitizer::None;
  linker.add(isSanitized ? target.sanitizedRuntime : files.object);
  switch (formatOf(library.path()).value()) {
  case Format::Shared:
    return linker.writeShared(files, isSanitized, soname);
  case Format::Archive:
    return linker.writeArchive();
  case Format::Object:
    return linker.writeObject();
  }
}

} // namespace eddy::artifact
