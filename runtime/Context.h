#pragma once

#include "runtime/Model.h"
#include "runtime/Pool.h"
#include "runtime/ThreadPool.h"

#include <setjmp.h>

namespace eddy::runtime {

/// Bounds the product of a tensor's sizes, empty axes aside. Generated code relies on it.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

/// The frames of calls that may re-enter.
struct Stack {
  Storage storage;
  int64_t bytes;
  int64_t depth;
};

/// All that a model changes. It starts as zeros.
struct Context : State {
  const Model *model;
  /// With the defaults filled in.
  eddy_options options;
  /// If creation failed, every run fails alike.
  eddy_status creationStatus;
  eddy_status status;
  Stack stack;
  void *weightMapping;
  StringPool strings;
  /// How many words all runs have taken from the random stream.
  uint64_t draws;

  Slot *inputSlots;
  Slot *outputSlots;
  /// Room to turn the arrays of the generic run function into pointers.
  const eddy_value **inputPointers;
  eddy_value **outputPointers;
  /// Records that hold what was made for this run's inputs, and the last two runs' outputs.
  Block *inputs;
  Block *latestOutputs;
  Block *earlierOutputs;

  ThreadPool threadPool;
  Pool pool;
  /// Where `fail` lands.
  jmp_buf failure;
  char message[2048];
};

inline Context &contextOf(State *state) { return *static_cast<Context *>(state); }

/// The bytes stay where they are until the run ends.
inline eddy_string stringOf(const Context &context, int64_t handle) {
  const ConstantStrings &constants = context.model->strings;
  if (handle >= constants.count)
    return context.strings.entries[handle - constants.count];
  const int64_t *start = constants.starts + handle;
  return {constants.bytes + start[0], static_cast<size_t>(start[1] - start[0])};
}

/// Ends the run, or the creation of the context, with the message written so far.
[[noreturn, gnu::cold]] void unwind(Context &context, eddy_status status);
/// Adds to the message, and unwinds.
[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void fail(Context &context, eddy_status status,
                                                             const char *format, ...);

/// Adds to the context's message as much as fits.
[[gnu::cold, gnu::format(printf, 2, 3)]] void append(Context &context, const char *format, ...);
[[gnu::cold]] void appendShape(Context &context, const int64_t *dims, int64_t rank);

inline bool isCancelled(const State &state) {
  return __atomic_load_n(&state.cancelled, __ATOMIC_RELAXED) != 0;
}

/// The main function passes an optional sequence as a flag and a sequence.
inline bool hasFlagSlot(const eddy_port &port) {
  return port.optional && port.kind == EDDY_SEQUENCE;
}

/// Consumes a sequence, and returns an equal one that has a count of one.
Block *unshareSequence(Context &context, Block *sequence);

/// Fails unless this CPU can run the model.
void checkCpuFeatures(Context &context);
/// Sets `weights`, or fails.
void openWeights(Context &context);
void closeWeights(Context &context);
/// Checks the caller's values against the signature, and fills `inputSlots`.
void takeInputs(Context &context, const eddy_value *const *inputs);
/// Describes `outputSlots` to the caller, and returns the record that keeps them alive. If it
/// fails, it has not touched `outputs`.
Block *publishOutputs(Context &context, eddy_value *const *outputs);

} // namespace eddy::runtime
