// ONNX's converter is not used for the step to opset 7: there it needs fixed shapes, and it puts a
// broadcast operand on the wrong axes. The expansions know opset 6 instead.

#include "compiler/frontend/onnx/model/OldOpsets.h"

#include "compiler/frontend/onnx/model/Resolver.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/support/Error.h"

#include <onnx/version_converter/convert.h>

namespace eddy::importer {

void upgradeOpset(onnx::ModelProto &model, const CustomOperators &customOperators) {
  auto &imports = *model.mutable_opset_import();
  auto own = llvm::find_if(imports, [](const auto &entry) { return entry.domain().empty(); });
  if (own == imports.end() || own->version() >= kOldestOpset)
    return;
  int64_t opset = own->version();

  // The converter crashes on a malformed graph.
  Resolver(model, customOperators, [](const onnx::OpSchema &) { return true; }).resolveMainGraph();
  // Before IR version 4, it would know only the initializers that are listed as inputs.
  onnx::ModelProto old;
  old.set_ir_version(onnx::IR_VERSION);
  *old.mutable_opset_import() = imports;
  old.mutable_graph()->Swap(model.mutable_graph());
  try {
    model.mutable_graph()->Swap(
        onnx::version_conversion::ConvertVersion(old, kOldestOpset).mutable_graph());
    own->set_version(kOldestOpset);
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
