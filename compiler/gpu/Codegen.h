// The GPU back end. See docs/gpu.md.
#pragma once

#include "compiler/cpu/Panels.h"
#include "compiler/cpu/Target.h"
#include "compiler/gpu/Options.h"
#include "compiler/link/Artifact.h"

#include <mlir/IR/BuiltinOps.h>

namespace eddy::gpu {

/// A row of a packed weight's panel is what one warp reads at once.
inline constexpr cpu::PanelFormat kPanels{.bits = 1024, .pairs = false};

struct Code {
  /// Of all kernels and the control code.
  std::string ptx;
  /// For the host: it defines `eddy_model_main`, and holds the PTX.
  std::string object;
  std::vector<link::Weight> weights;
};

/// Takes a linked plan whose batches are cut, and lowers its kernels in place. With `mayRound`,
/// a product with f16 weights also rounds its other factor to f16.
Code generateCode(mlir::ModuleOp program, const Options &options, bool mayRound,
                  const cpu::Target &host);

} // namespace eddy::gpu
