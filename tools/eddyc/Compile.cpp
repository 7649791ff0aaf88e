#include "compiler/artifact/Description.h"
#include "compiler/artifact/PendingFile.h"
#include "compiler/target/Platform.h"
#include "dialects/support/Text.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/Terminal.h"
#include "tools/eddyc/render/Plan.h"

#include <llvm/Support/FileSystem.h>

namespace eddy::cli {
namespace {

void printPorts(const char *role, llvm::ArrayRef<Plan::Port> ports) {
  constexpr size_t kShownPorts = 8;
  for (const Plan::Port &port : ports.take_front(kShownPorts))
    fmt::print("  {:6} {}: {}\n", role, printable(port.name), printable(port.type));
  if (ports.size() > kShownPorts)
    fmt::print("  {:6} ... and {} more\n", role, ports.size() - kShownPorts);
}

void printSummary(const std::filesystem::path &library, const Plan &plan) {
  fmt::print("{} {}\n", styled(stdout, Style::Success, "wrote"), printable(library.string()));
  printPorts("input", plan.inputs);
  printPorts("output", plan.outputs);
  printPorts("state", plan.states);
  fmt::print("  {}, branches culled: {}\n", plan.totals(), plan.culled.size());
}

} // namespace

void CompileCommand::execute(const Source &source) const {
  std::string model = source.options.model.string();
  if (stage.empty() && output.empty())
    throw UsageError("say where the library goes, with -o OUT.so");
  if (stage.empty() && !artifact::formatOf(output))
    throw UsageError("the library's name must end in .so, .a, .o, .dll or .wasm, unlike '{}'",
                     output.string());
  if (soname && artifact::formatOf(output) != artifact::Format::Shared)
    throw UsageError("--soname is for a shared library on Linux, unlike '{}' for {}",
                     output.string(), Platform::lookup(source.options.triple).name);
  if (llvm::sys::fs::equivalent(model, output.string()))
    throw UsageError("-o would overwrite the model '{}'", model);
  if (source.isLibrary())
    throw Error("'{}' is a library, not a model", model);

  if (stage.empty()) {
    std::string description =
        compileToLibrary(source.withProgress(), {output, source.weightFile, depfile, soname});
    if (summary || (!source.quiet && isTerminal(stdout)))
      printSummary(output, Plan::from(artifact::parseDescription(description)));
    return;
  }
  std::string text = compileToText(source.withProgress(), stage);
  if (output.empty())
    fmt::print("{}", text);
  else
    artifact::writeFile(output, text);
}

} // namespace eddy::cli
