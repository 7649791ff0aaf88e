// ONNX's converter is not used for the step to opset 7: there it needs fixed shapes, and it puts a
// broadcast operand on the wrong axes. The expansions know opset 6 instead.

#include "compiler/onnx/model/OldOpsets.h"

#include "compiler/onnx/Limits.h"
#include "dialects/Error.h"

#include <onnx/version_converter/convert.h>

namespace eddy::importer {

void upgradeOpset(onnx::ModelProto &model) {
  auto opset =
      std::ranges::find_if(model.opset_import(), [](const onnx::OperatorSetIdProto &entry) {
        return entry.domain().empty() || entry.domain() == "ai.onnx";
      });
  if (opset == model.opset_import().end() || opset->version() < 1 ||
      opset->version() >= kOldestOpset)
    return;
  try {
    model = onnx::version_conversion::ConvertVersion(model, kOldestOpset);
  } catch (const std::out_of_range &) {
    throw Error("it uses an operator that opset {} does not have", opset->version());
  } catch (const std::exception &error) {
    // What comes before is a place in the converter's source.
    llvm::StringRef reason = error.what();
    throw Error("cannot convert opset {} to {}: {}", opset->version(), kOldestOpset,
                (reason.contains("failed: ") ? reason.split("failed: ").second : reason).str());
  }
}

} // namespace eddy::importer
