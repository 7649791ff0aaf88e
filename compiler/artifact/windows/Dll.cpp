// A DLL with its import library.

#include "compiler/artifact/Description.h"
#include "compiler/artifact/Header.h"
#include "compiler/artifact/Linker.h"
#include "compiler/artifact/Symbols.h"

#include <llvm/WindowsManifest/WindowsManifestMerger.h>

namespace eddy::artifact {
namespace {

std::string descriptionObject(const Link &link) {
  llvm::LLVMContext context;
  llvm::Module module("description", context);
  llvm::Constant *bytes =
      llvm::ConstantDataArray::getString(context, packDescription(link.description));
  auto *global = new llvm::GlobalVariable(module, bytes->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::ExternalLinkage, bytes, "eddy_plan");
  global->setSection(kPackedDescriptionSection);
  return codegen::compileToObject(module, link.artifact.variants.back()).bytes;
}

/// LLD gives a DLL the name of the file that it writes. MinGW's linker believes that.
void writeWithName(const Linker &linker, PendingFile &output, std::string name) {
  std::unique_ptr<llvm::MemoryBuffer> image = linker.read(linker.outputPath());
  std::string temporary = std::filesystem::path(linker.outputPath()).filename();
  auto [before, after] = image->getBuffer().split(temporary);
  name.resize(temporary.size());
  output.write([&](llvm::raw_ostream &out) { out << before << name << after; });
}

} // namespace

void linkDll(const Link &link) {
  std::string name = link.files.library.filename();
  Linker linker(link, name.size());
  linker.addCode();
  linker.add(descriptionObject(link));
  linker.addPlainWeights();
  linker.addSystemLibraries();
  PendingFile exports(Linker::scratchPath()), importLibrary(Linker::scratchPath());
  exports.write(fmt::format("LIBRARY \"{}\"\nEXPORTS\n{}\n", name,
                            fmt::join(entryPointNames(link.artifact), "\n")));
  // MinGW's dialect of COFF is what the system's import libraries here are written in.
  linker.run({"lld-link", "-lldmingw", "-dll", "-noentry", "-machine:x64", "-nodefaultlib",
              "-opt:ref", "-include:eddy_plan", "-auto-import:no", "-runtime-pseudo-reloc:no",
              "-timestamp:0", "-threads:1", "-def:" + exports.temporaryPath(),
              "-implib:" + importLibrary.temporaryPath(), "-out:" + linker.outputPath()});
  writeWithName(linker, link.outputs.front(), name);
  linker.copyPermissions();
  link.outputs.emplace_back(link.files.beside(".lib"))
      .write(linker.read(importLibrary.temporaryPath())->getBuffer());
  link.outputs.emplace_back(link.files.beside(".h")).write(headerText(link.artifact));
}

} // namespace eddy::artifact

// LLD is never asked to merge manifests. LLVM's own merger would bring in libxml2 and ICU.
namespace llvm::windows_manifest {

class WindowsManifestMerger::WindowsManifestMergerImpl {};

bool isAvailable() { return false; }
WindowsManifestMerger::WindowsManifestMerger() = default;
WindowsManifestMerger::~WindowsManifestMerger() = default;
Error WindowsManifestMerger::merge(MemoryBufferRef) { return createStringError("no manifests"); }
std::unique_ptr<MemoryBuffer> WindowsManifestMerger::getMergedManifest() { return nullptr; }

} // namespace llvm::windows_manifest
