// Copies the steps of kernel actors into linked code.
#pragma once

#include "dialects/plan/Ops.h"

#include <mlir/IR/IRMapping.h>

namespace eddy {

/// Lays out one kernel actor or a fork of several, and maps their results. The builder is at the
/// end of a block, and may be left at the end of a new one.
void layOutSteps(mlir::OpBuilder &builder, mlir::IRMapping &mapping,
                 llvm::ArrayRef<plan::Actor> actors);

} // namespace eddy
