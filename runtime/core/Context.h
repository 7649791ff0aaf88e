// The context, which holds all that a run changes.
#pragma once

#include "runtime/core/Core.h"
#include "runtime/core/Model.h"
#include "runtime/os/System.h"

namespace eddy::runtime {

namespace gpu {
struct Device;
} // namespace gpu

/// Who watches a generator's tokens, and what they have seen of this run.
struct Audience {
  eddy_token_callback *callback;
  void *user;
  int64_t shown;
  bool hasStopped;
};

/// All that a model changes. It starts as zeros.
struct alignas(kBlockHeaderBytes) Context : Core {
  const Model *model;
  const Variant *variant;
  /// The variant's, or one that calls it.
  Main *main;
  /// If creation failed, every run fails alike.
  eddy_status creationStatus;
  /// The process that has the workers and the hold on the GPU.
  int64_t creator;
  bool isRunning;
  const char *weightMapping;
  StringPool strings;
  gpu::Device *device;

  Slot *inputSlots;
  Slot *outputSlots;
  /// Room for the run functions to list their values.
  const eddy_value **inputPointers;
  eddy_value **outputPointers;
  /// Records that hold what was made for this run's inputs, and the last two runs' outputs.
  Block *inputs;
  Block *latestOutputs;
  Block *earlierOutputs;
  KeptTensor *states;
  /// The record that holds the copies which the caller last read.
  Block *statesRead;
  Audience audience;

  /// Null with one thread.
  os::ThreadPool *threadPool;
  /// Where `fail` lands.
  void *landing;
};

inline Context &contextOf(State *state) { return *static_cast<Context *>(state); }

/// Whether this is a copy that `fork` has made. It costs a system call.
inline bool isInherited(const Context &context) { return os::processId() != context.creator; }

/// Whether `fork` has copied it in the middle of a run, which leaves its pool in any state.
inline bool isTorn(const Context &context) { return context.isRunning && isInherited(context); }

/// The bytes stay where they are until the run ends.
inline eddy_string stringOf(const Context &context, int64_t handle) {
  const ConstantStrings &constants = context.model->strings;
  if (handle >= constants.count)
    return context.strings.entries[handle - constants.count];
  const int64_t *start = constants.starts + handle;
  return {constants.bytes + start[0], static_cast<size_t>(start[1] - start[0])};
}

/// The main function passes an optional sequence as a flag and a sequence.
inline bool hasFlagSlot(const eddy_port &port) {
  return port.optional && port.kind == EDDY_SEQUENCE;
}

inline size_t slotCount(const eddy_port *ports, size_t portCount) {
  size_t count = portCount;
  for (size_t index = 0; index < portCount; ++index)
    count += hasFlagSlot(ports[index]);
  return count;
}

inline size_t inputSlotCount(const Model &model) {
  return slotCount(model.signature.inputs, model.signature.input_count) + stateCount(model);
}

inline size_t outputSlotCount(const Model &model) {
  return slotCount(model.signature.outputs, model.signature.output_count) + stateCount(model);
}

/// Whether the main function returns an output as a tensor, rather than as a sequence.
inline bool isPlainTensor(const Model &model, size_t output) {
  const eddy_port &port = model.signature.outputs[output];
  return port.kind == EDDY_TENSOR && !port.optional && !model.boxed[output];
}

/// Where the caller finds the elements of an output of this type.
int32_t outputDevice(const Context &context, int32_t type);

/// Taken while the context is created, it lasts as long as the context.
template <typename T>
T *allocateArray(Context &context, int64_t count) {
  Block *block = eddy_rt_allocate(&context, count * int64_t{sizeof(T)});
  return reinterpret_cast<T *>(header(block)->data());
}

/// Returns false if `action` fails. It is then left without running any destructor.
template <typename Action>
bool succeeds(Context &context, Action action) {
  return os::attempt(&context.landing, [](void *own) { (*static_cast<Action *>(own))(); }, &action);
}

/// Takes from `bytes` bytes at `arena`, where it also keeps its accounts.
eddy_allocator allocatorOver(void *arena, size_t bytes);
/// Says why a context, which may be null, cannot be used now.
eddy_status statusBeforeUse(Context *context);
/// Checks a value against its port, and fills the slot. Returns the block of any copy that it made.
Block *readHostTensor(Context &context, const eddy_port &port, const eddy_value &value, Slot &slot);
/// Checks the caller's values against the signature, and fills `inputSlots`.
void takeInputs(Context &context, const eddy_value *const *inputs);
/// Describes `outputSlots` to the caller, and returns the record that keeps them alive. If it
/// fails, it has not touched `outputs`.
Block *publishOutputs(Context &context, eddy_value *const *outputs);

} // namespace eddy::runtime
