// The front end for the folders of language models. See docs/generators.md.
#pragma once

#include "compiler/frontend/support/CustomOperator.h"
#include "compiler/frontend/support/ImportedModel.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy {

/// Imports the folder's graphs, and writes the loop around them. Throws `Error`.
ImportedModel importGenerator(const std::filesystem::path &folder, const InputOptions &options,
                              const CustomOperators &customOperators, mlir::MLIRContext &context);

} // namespace eddy
