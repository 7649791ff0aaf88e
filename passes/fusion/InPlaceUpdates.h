// Keeps the old value of a tensor or a sequence from outliving its update, which would have to copy
// all of it on every trip of a loop.
#pragma once

#include "dialects/nn/Ops.h"

namespace eddy {

/// Whether the op is in a loop, in a function that may be called from one, or in a model that
/// carries states from run to run.
bool mayRepeat(mlir::Operation *op);

/// Whether the view keeps hold of a larger tensor that a loop scatters into.
bool blocksScatter(nn::ViewOp view);

/// Has the ops that read a part of a value do so before it is updated, as far as their operands
/// allow.
void readBeforeUpdates(mlir::ModuleOp module);

} // namespace eddy
