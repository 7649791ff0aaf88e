#include "compiler/frontend/onnx/model/Graph.h"

#include "dialects/support/Text.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace eddy::importer {

namespace {

/// Every node inside another carries a copy of that one's name, and messages are C strings.
std::string quote(const std::string &name) {
  constexpr size_t kLongestName = 400;
  return "'" + llvm::join(llvm::split(shorten(name, kLongestName), '\0'), "\\x00") + "'";
}

} // namespace

std::string describe(const onnx::NodeProto &node) {
  if (!node.name().empty())
    return fmt::format("{} {}", node.op_type(), quote(node.name()));
  for (const std::string &output : node.output())
    if (!output.empty())
      return fmt::format("{} (output {})", node.op_type(), quote(output));
  return node.op_type();
}

std::string describePlace(llvm::StringRef part, llvm::StringRef owner) {
  // Both ends of a long path say more than its middle, and every node carries a copy.
  constexpr size_t kEnd = 300;
  std::string path = owner.str();
  size_t cut = owner.find(" in ", kEnd);
  size_t resume = owner.drop_back(std::min(kEnd, owner.size())).rfind(" in ");
  if (resume != llvm::StringRef::npos && cut < resume)
    path.replace(cut, resume - cut, " in ...");
  return part.empty() ? " in " + path : fmt::format(" in the {} of {}", part.str(), path);
}

} // namespace eddy::importer
