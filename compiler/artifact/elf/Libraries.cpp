// A shared library, an archive or one object, for Linux or for no system.

#include "compiler/artifact/Description.h"
#include "compiler/artifact/Header.h"
#include "compiler/artifact/Linker.h"
#include "compiler/artifact/Symbols.h"
#include "compiler/artifact/elf/DataObject.h"

#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ArchiveWriter.h>

namespace eddy::artifact {
namespace {

class ElfLinker : Linker {
public:
  explicit ElfLinker(const Link &link)
      : Linker(link), artifact(link.artifact), library(link.outputs.front()) {
    // The weights come first. Between code and its constants, 2 GB would put them out of its reach.
    if (artifact.platform().system == System::Linux) {
      weights = link.weights;
      add(makeDataObject(artifact.platform(), weights, link.description));
    } else {
      addPlainWeights();
    }
    addCode();
  }

  void writeShared(const std::string &soname) {
    addSystemLibraries();
    // LLD reads a text file as a script.
    add(fmt::format("VERSION {{ {{ global: {}; local: *; }}; }}",
                    fmt::join(entryPointNames(artifact), "; ")));
    // After the writable sections, the weights get a segment of their own.
    if (totalBytes(weights) > 0)
      add(fmt::format("SECTIONS {{ {0} : {{ *({0}) }} }} INSERT BEFORE {1};", kWeightSection.str(),
                      kDescriptionSection));
    bool programDefinesFunctions =
        artifact.variants.front().sanitizer != Sanitizer::None ||
        (!artifact.userFunctions.empty() && artifact.linkedFiles.empty());
    // Lazy binding would make the first run slower than the others.
    runWith({"-shared", "-Bsymbolic", programDefinesFunctions ? "-zundefs" : "-zdefs",
             "--as-needed", "--eh-frame-hdr", "--build-id=fast", "--hash-style=gnu", "-znow",
             "--soname", soname, fmt::format("--compress-sections={}=zlib", kDescriptionSection)});
    FilledElf filled(read(outputPath())->getBuffer().str(), weights);
    library.write([&](llvm::raw_ostream &out) { filled.write(out); });
    copyPermissions();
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
    runWith(std::move(flags));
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

  /// Each model keeps its runtime to itself, so models of any version can share a program.
  std::string hideSymbols() const {
    using namespace llvm::objcopy;
    ConfigManager settings;
    std::vector<std::string> names = entryPointNames(artifact);
    for (const std::string &name : names)
      check(settings.Common.SymbolsToKeepGlobal.addMatcher(
          NameOrPattern::create(name, MatchStyle::Literal, nullptr)));
    // The system's objects lack it, and GNU's linker warns of a mixture.
    if (artifact.platform().system == System::BareMetal)
      check(settings.Common.ToRemove.addMatcher(
          NameOrPattern::create(".note.GNU-stack", MatchStyle::Literal, nullptr)));
    auto object = llvm::object::createBinary(outputPath());
    check(object.takeError());
    std::string hidden;
    llvm::raw_string_ostream out(hidden);
    check(executeObjcopyOnBinary(settings, *object->getBinary(), out));
    return hidden;
  }

  void runWith(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"ld.lld", "--gc-sections", "--threads=1", "-o", outputPath()});
    run(std::move(flags));
  }

  const Artifact &artifact;
  PendingFile &library;
  /// Those that the linker sees no more of than their size.
  llvm::ArrayRef<Weight> weights;
};

/// By default a program looks for the library in its own folder. A bare file name would leave it
/// unfound unless the program is also linked with a search path, but musl takes nothing else.
std::string sonameOf(const Link &link) {
  std::string folder = link.artifact.platform().hasGlibc() ? "$ORIGIN/" : "";
  return link.files.soname.value_or(folder + link.files.library.filename().string());
}

} // namespace

void linkElf(const Link &link) {
  ElfLinker linker(link);
  if (link.files.format() == Format::Shared)
    linker.writeShared(sonameOf(link));
  else if (link.files.format() == Format::Archive)
    linker.writeArchive();
  else
    linker.writeObject();
  link.outputs.emplace_back(link.files.beside(".h")).write(headerText(link.artifact));
}

} // namespace eddy::artifact
