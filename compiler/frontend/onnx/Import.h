// The front end for ONNX models. See docs/importer.md.
#pragma once

#include "compiler/frontend/support/CustomOperator.h"
#include "compiler/frontend/support/ImportedModel.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy {

/// Translates an .onnx or .onnxtxt file into the `nn` and `ctl` dialects, which it loads into
/// `context`. Throws `Error`; warnings go to the context's diagnostic handler.
ImportedModel importOnnx(const std::filesystem::path &file, const InputOptions &options,
                         const CustomOperators &customOperators, mlir::MLIRContext &context);

} // namespace eddy
