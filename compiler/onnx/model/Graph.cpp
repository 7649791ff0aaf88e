#include "compiler/onnx/model/Graph.h"

#include <fmt/format.h>

namespace eddy::importer {

std::string describe(const onnx::NodeProto &node) {
  if (!node.name().empty())
    return fmt::format("{} '{}'", node.op_type(), node.name());
  for (const std::string &output : node.output())
    if (!output.empty())
      return fmt::format("{} (output '{}')", node.op_type(), output);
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
