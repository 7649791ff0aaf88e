#include "tools/eddyc/Commands.h"
#include "tools/eddyc/Terminal.h"

#include <llvm/BinaryFormat/Magic.h>

namespace eddy::cli {

CompileOptions Source::withProgress() const {
  CompileOptions watched = options;
  if (!quiet)
    watched.onStep = std::bind_front(&ProgressLine::show, std::make_shared<ProgressLine>());
  return watched;
}

bool Source::isLibrary() const {
  // A file that cannot be read counts as a model, and the importer says what is wrong with it.
  llvm::file_magic magic;
  if (llvm::identify_magic(options.model.string(), magic))
    return false;
  if (magic == llvm::file_magic::archive || magic == llvm::file_magic::elf_relocatable)
    throw Error("'{}' is for static linking; give a model or a shared library",
                options.model.string());
  using enum llvm::file_magic::Impl;
  if (magic != elf_shared_object && magic != pecoff_executable && magic != wasm_object)
    return false;
  if (!compileFlag.empty())
    throw UsageError("{} applies to a model, but '{}' is a library, compiled already", compileFlag,
                     options.model.string());
  return true;
}

} // namespace eddy::cli
