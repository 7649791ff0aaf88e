// ONNX's converter is not used for the step to opset 7: there it needs fixed shapes, and it puts a
// broadcast operand on the wrong axes. The expansions know opset 6 instead.

#include "compiler/onnx/model/OldOpsets.h"

#include "compiler/onnx/Limits.h"
#include "compiler/onnx/model/Resolver.h"
#include "dialects/Error.h"

#include <onnx/version_converter/convert.h>

namespace eddy::importer {

void upgradeOpset(onnx::ModelProto &model, const CustomOperators &customOperators) {
  int64_t opset = kOldestOpset;
  for (const onnx::OperatorSetIdProto &entry : model.opset_import())
    if (canonicalDomain(entry.domain()).empty())
      opset = entry.version();
  if (opset >= kOldestOpset)
    return;

  // The converter crashes on a malformed graph, and knows its own domain only by the empty name.
  Resolver(model, customOperators, [](const onnx::OpSchema &) { return true; }).resolveMainGraph();
  for (onnx::OperatorSetIdProto &entry : *model.mutable_opset_import())
    entry.set_domain(canonicalDomain(entry.domain()));
  try {
    model = onnx::version_conversion::ConvertVersion(model, kOldestOpset);
  } catch (const std::out_of_range &) {
    throw Error("it uses an operator that opset {} does not have", opset);
  } catch (const std::exception &error) {
    // What comes before is a place in the converter's source.
    llvm::StringRef reason = error.what();
    throw Error("cannot convert opset {} to {}: {}", opset, kOldestOpset,
                (reason.contains("failed: ") ? reason.split("failed: ").second : reason).str());
  }
}

} // namespace eddy::importer
