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
      .Default(std::nullopt);
}

fs::path OutputFiles::header() const { return fs::path(library).replace_extension(".h"); }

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
  claim(header(), "header");
  claim(weights, "weights");
  claim(depfile, "dependencies");
}

} // namespace eddy::artifact
