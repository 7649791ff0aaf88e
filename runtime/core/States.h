// The tensors that a context keeps from run to run. The main function takes them after the inputs,
// and returns their next values after the outputs.
#pragma once

#include "runtime/core/Linkage.h"
#include "runtime/eddy.h"

namespace eddy::runtime {

struct Context;

/// A state as the context holds it.
struct KeptTensor {
  Slot tensor;
  /// Of its block, as they were before the run.
  int64_t count, usedBytes;
};

/// The steps that states add to the life of a context.
struct StateHooks {
  void (*open)(Context &context);
  /// Fills the slots that follow the inputs'.
  void (*lend)(Context &context);
  /// Gives an owner to each next value, which may fail.
  void (*secure)(Context &context);
  /// One of these two ends every run that has called `lend`.
  void (*keep)(Context &context);
  void (*restore)(Context &context);
};

/// Only a model with states, or a generator, has this, and links their code.
struct States {
  eddy_states listed;
  /// Per state: the axis along which it grows, or -1. In the main function, that axis comes first.
  const int64_t *growingAxes;
  /// `eddy_rt_state_hooks`.
  const StateHooks *hooks;
};

extern "C" {

eddy_status eddy_rt_reset(Context *context);
eddy_status eddy_rt_read_state(Context *context, eddy_value *values, size_t count);
eddy_status eddy_rt_write_state(Context *context, const eddy_value *values, size_t count);
eddy_status eddy_rt_fork(const Context *source, const eddy_options *options, Context **copy);
}

} // namespace eddy::runtime
