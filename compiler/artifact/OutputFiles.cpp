#include "compiler/artifact/OutputFiles.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/StringSwitch.h>

#include <map>

namespace eddy::artifact {

namespace fs = std::filesystem;

std::optional<Format> formatOf(const fs::path &library) {
  std::string extension = library.extension();
  return llvm::StringSwitch<std::optional<Format>>(extension)
      .CaseLower(".so", Format::Shared)
      .CaseLower(".a", Format::Archive)
      .CaseLower(".o", Format::Object)
      .CaseLower(".dll", Format::Dll)
      .CaseLower(".wasm", Format::Wasm)
      .Default(std::nullopt);
}

fs::path OutputFiles::beside(const char *extension) const {
  return fs::path(library).replace_extension(extension);
}

void OutputFiles::checkFor(const Platform &platform) const {
  static const std::map<System, std::vector<const char *>> kExtensions = {
      {System::Linux, {".so", ".a", ".o"}},
      {System::Windows, {".dll"}},
      {System::Wasm, {".wasm"}},
      {System::BareMetal, {".a", ".o"}}};
  const std::vector<const char *> &known = kExtensions.at(platform.system);
  if (llvm::none_of(known, [&](const char *each) { return formatOf(beside(each)) == format(); }))
    throw Error("for the target {}, -o must end in {}, unlike '{}'", platform.name,
                fmt::join(known, " or "), library.string());
  if (!weights.empty() && !platform.isHosted())
    throw Error("--weights needs a file system, which the target {} lacks", platform.name);
  if (format() == Format::Dll &&
      library.filename().string().find_first_of(R"("*:<>?\|)") != std::string::npos)
    throw Error("Windows allows no file the name '{}'", library.filename().string());
}

void OutputFiles::checkAgainst(const std::vector<fs::path> &sources) const {
  // A path that cannot be resolved cannot be read or written either, which is reported then.
  auto resolved = [](const fs::path &file) {
    std::error_code failure;
    fs::path result = fs::weakly_canonical(fs::absolute(file, failure), failure);
    return failure ? file : result;
  };
  std::map<fs::path, const char *> roles;
  for (const fs::path &source : sources)
    roles[resolved(source)] = "an input";
  auto claim = [&](const fs::path &output, const char *contents) {
    if (output.empty())
      return;
    if (auto [taken, isNew] = roles.emplace(resolved(output), "another output"); !isNew)
      throw Error("'{}' cannot hold the {}, as it is {}", output.string(), contents, taken->second);
  };
  claim(library, "library");
  if (format() == Format::Wasm) {
    claim(beside(".mjs"), "JavaScript module");
    claim(beside(".d.mts"), "types");
  } else {
    claim(beside(".h"), "header");
  }
  if (format() == Format::Dll)
    claim(beside(".lib"), "import library");
  claim(weights, "weights");
  claim(depfile, "dependencies");
}

} // namespace eddy::artifact
