// The GPU back end. See docs/gpu.md.
#pragma once

#include "compiler/codegen/control/Weights.h"
#include "compiler/codegen/gpu/Options.h"
#include "compiler/codegen/llvm/Object.h"

#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::gpu {

/// A row of a packed weight's panel is what one warp reads at once.
inline constexpr int64_t kPanelBits = 1024;

struct Code {
  /// Of all kernels and the control code.
  std::string ptx;
  /// The same as one kernel, or empty.
  std::string residentPtx;
  /// For the host: it defines `eddy_model_main`, and holds the PTX.
  Object object;
  std::vector<Weight> weights;
};

/// Takes a linked plan whose batches are cut, and lowers its kernels in place.
Code generateCode(mlir::ModuleOp program, const Options &options, const Target &host);

} // namespace eddy::codegen::gpu
