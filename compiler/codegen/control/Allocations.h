// What a run takes from the context's pool, as far as that is known before it runs.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace eddy::codegen::control {

struct Allocations {
  /// The bytes of the largest tensor of a fixed shape, whether or not its code runs.
  int64_t largestTensor = 0;
  /// The most that the pool holds for any series of runs, with what each leaves for the next.
  /// Absent if that depends on the inputs.
  std::optional<int64_t> bound;
};

/// For a linked plan.
Allocations measureAllocations(mlir::ModuleOp program);

} // namespace eddy::codegen::control
