#include "compiler/artifact/Description.h"
#include "compiler/artifact/PendingFile.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/TemporaryFolder.h"
#include "tools/eddyc/render/Plan.h"

#include <llvm/Support/Program.h>

namespace eddy::cli {
namespace {

void printSvg(const std::string &graph) {
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("dot");
  if (!program)
    throw Error(
        "--format svg needs Graphviz's 'dot' program: install graphviz, or use --format dot");
  TemporaryFolder folder;
  std::string file = folder / "plan.dot";
  artifact::writeFile(file, graph);
  if (llvm::sys::ExecuteAndWait(*program, {*program, "-Tsvg", file}) != 0)
    throw Error("Graphviz could not draw the plan");
}

} // namespace

void InspectCommand::execute(const Source &source) const {
  llvm::json::Value description = artifact::parseDescription(
      source.isLibrary() ? artifact::readDescription(source.options.model)
                         : compileToDescription(source.withProgress()));
  // Only a library has these, and they are no part of the plan.
  for (llvm::StringRef field : {"prefix", "profile"})
    description.getAsObject()->erase(field);
  if (format == "json")
    fmt::print("{}\n", llvm::formatv("{0:2}", description).str());
  else if (format == "text")
    fmt::print("{}", renderText(Plan::from(description)));
  else if (format == "dot")
    fmt::print("{}", renderDot(Plan::from(description)));
  else
    printSvg(renderDot(Plan::from(description)));
}

} // namespace eddy::cli
