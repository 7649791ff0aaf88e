#include "compiler/artifact/Symbols.h"

#include "compiler/artifact/Artifact.h"
#include "dialects/support/Error.h"
#include "runtime/embedded/Files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Regex.h>

namespace eddy::artifact {
namespace {

/// By default, all that any library has.
std::vector<std::string> namesFor(const std::string &prefix, bool isProfiled = true,
                                  bool isStateful = true, bool isGenerator = true) {
  std::vector<std::string> names;
  for (const char *suffix :
       {"create", "destroy", "run", "run_values", "message", "cancel", "clear_cancel", "signature"})
    names.push_back(prefix + "_" + suffix);
  if (isProfiled)
    names.push_back(prefix + "_profile");
  if (isStateful)
    for (const char *suffix : {"states", "reset", "read_state", "write_state", "fork"})
      names.push_back(prefix + "_" + suffix);
  if (isGenerator)
    names.push_back(prefix + "_on_token");
  return names;
}

void checkIdentifier(const std::string &name) {
  auto isAllowed = [](char character) { return llvm::isAlnum(character) || character == '_'; };
  if (name.empty() || !llvm::isAlpha(name[0]) || !llvm::all_of(name, isAllowed))
    throw Error("the name '{}' must be a letter followed by letters, digits and underscores", name);
}

/// A linker would quietly put one function in the other's place.
void checkNotInLibc(const std::string &name, llvm::ArrayRef<std::string> symbols) {
  using namespace llvm::object;
  for (const std::string &library : Platform::lookup("x86_64-linux-gnu").libraries) {
    auto stub = llvm::cantFail(ELF64LEObjectFile::create({runtime::embeddedFile(library), ""}));
    for (const ELFSymbolRef &symbol : stub.getDynamicSymbolIterators())
      if (llvm::StringRef taken = llvm::cantFail(symbol.getName());
          llvm::is_contained(symbols, taken))
        throw Error("the name '{}' is reserved: the C library has '{}'", name, taken.str());
  }
}

} // namespace

std::vector<std::string> entryPointNames(const Artifact &artifact) {
  return namesFor(artifact.prefix, !artifact.profile.empty(), artifact.signature.isStateful(),
                  artifact.signature.isGenerator);
}

void checkPrefix(const std::string &prefix) {
  checkIdentifier(prefix);
  if (prefix == "eddy" || prefix == "eddy_rt" || prefix.starts_with("eddy_rt_"))
    throw Error("the name '{}' is reserved", prefix);
  checkNotInLibc(prefix, namesFor(prefix));
}

void checkUserFunction(const std::string &name, const std::string &prefix) {
  checkIdentifier(name);
  if (llvm::Regex("^eddy_|_kernel_[0-9]+$").match(name) ||
      llvm::is_contained(namesFor(prefix), name))
    throw Error("the name '{}' is reserved for the library's own functions", name);
  checkNotInLibc(name, name);
}

} // namespace eddy::artifact
