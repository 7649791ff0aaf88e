// The front end for .mlir files. See docs/mlir-input.md.
#pragma once

#include "compiler/frontend/support/ImportedModel.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy {

/// Reads a program in the `ctl` and `nn` dialects. Its signature is that of `@main`. Throws
/// `Error`.
ImportedModel readMlir(const std::filesystem::path &file, const InputOptions &options,
                       mlir::MLIRContext &context);

} // namespace eddy
