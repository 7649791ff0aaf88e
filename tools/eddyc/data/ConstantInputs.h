// The inputs that a library was compiled without, as its description lists them.
#pragma once

#include "compiler/artifact/Signature.h"
#include "runtime/eddy.h"

#include <llvm/Support/JSON.h>

namespace eddy::cli {

/// Leaves out their declared shapes. Throws `Error`.
std::vector<ConstantInput> constantInputsOf(const llvm::json::Object &description);

/// Whether `tensor` is known to be the value that `input` was compiled with.
bool holdsValueOf(const eddy_value &tensor, const ConstantInput &input);

} // namespace eddy::cli
