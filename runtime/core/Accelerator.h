// The hooks through which the core uses a GPU.
#pragma once

#include "runtime/core/Linkage.h"

namespace eddy::runtime {

struct Context;

/// How a context reaches its GPU. A model for the CPU has none, and so links no GPU code.
struct Accelerator {
  /// Ends with the device entered.
  void (*open)(Context &context);
  /// Also after `open` has failed.
  void (*close)(Context &context);
  /// These two surround a run. `leave` never fails, and may come without `enter`.
  void (*enter)(Context &context);
  void (*leave)(Context &context, bool succeeded);
  /// Whether `data` is in the memory of the context's GPU.
  bool (*holds)(Context &context, const void *data);
  /// Copies device memory into a new block.
  Block *(*fetch)(Context &context, const void *data, int64_t bytes);
};

} // namespace eddy::runtime
