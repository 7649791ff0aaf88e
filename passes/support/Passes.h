// Declares the passes that Passes.td describes.
#pragma once

#include "dialects/plan/Ops.h"

#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Pass/Pass.h>

namespace eddy {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/support/Passes.h.inc"

} // namespace eddy
