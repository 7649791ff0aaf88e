#include "compiler/link/PendingFile.h"
#include "tools/eddyc/Commands.h"

#include <llvm/Support/FileSystem.h>

namespace eddy::cli {

void CompileCommand::execute(const Source &source) const {
  std::string model = source.options.model.string();
  if (stage.empty() && output.empty())
    throw UsageError("say where the library goes, with -o OUT.so");
  if (stage.empty() && !link::formatOf(output))
    throw UsageError("the library's name must end in .so, .a or .o, unlike '{}'", output.string());
  if (llvm::sys::fs::equivalent(model, output.string()))
    throw UsageError("-o would overwrite the model '{}'", model);
  if (source.isLibrary())
    throw Error("'{}' is a library, not a model", model);

  if (stage.empty())
    compileToLibrary(source.options, {output, source.weightFile, depfile});
  else if (output.empty())
    fmt::print("{}", compileToText(source.options, stage));
  else
    link::writeFile(output, compileToText(source.options, stage));
}

} // namespace eddy::cli
