#include "tools/eddyc/Arguments.h"

#include "compiler/artifact/Symbols.h"
#include "tools/eddyc/Commands.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>

namespace eddy::cli {

std::optional<int64_t> parseSize(llvm::StringRef text) {
  int64_t size = 0;
  if (text.getAsInteger(10, size) || size < 0)
    return std::nullopt;
  return size;
}

std::optional<std::vector<int64_t>> parseShape(llvm::StringRef text) {
  std::vector<int64_t> shape;
  if (text.empty())
    return shape;
  for (llvm::StringRef dimension : llvm::split(text, 'x')) {
    std::optional<int64_t> size = dimension == "?" || dimension == "-1" ? -1 : parseSize(dimension);
    if (!size)
      return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

std::optional<std::string> parseText(llvm::StringRef text) { return text.str(); }

std::optional<CustomOperator> parseBinding(llvm::StringRef text) {
  try {
    return parseCustomOperator(text.str());
  } catch (const Error &error) {
    throw UsageError("--custom-op: in '{}': {}", text.str(), error.what());
  }
}

std::string checkName(const std::string &name) {
  try {
    artifact::checkPrefix(name);
    return "";
  } catch (const Error &error) {
    return error.what();
  }
}

std::vector<std::string> expandArguments(int argc, char **argv) {
  llvm::BumpPtrAllocator memory;
  llvm::SmallVector<const char *> arguments(argv + 1, argv + argc);
  llvm::cl::ExpansionContext expansion(memory, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = expansion.expandResponseFiles(arguments))
    throw UsageError("{}", llvm::toString(std::move(error)));
  return {arguments.rbegin(), arguments.rend()};
}

} // namespace eddy::cli
