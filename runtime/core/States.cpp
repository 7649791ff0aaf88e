#include "runtime/core/Context.h"
#include "runtime/core/ElementTypes.h"

#include <string.h>

namespace eddy::runtime {
namespace {

const eddy_port &portOf(const Context &context, size_t state) {
  return context.model->states->listed.ports[state];
}

int64_t elementBytes(const Context &context, size_t state) {
  return elementType(portOf(context, state).type).bits / 8;
}

int64_t firstAxis(const Context &context, size_t state) {
  int64_t axis = context.model->states->growingAxes[state];
  return axis < 0 ? 0 : axis;
}

Slot *nextValues(Context &context) {
  const eddy_signature &signature = context.model->signature;
  return context.outputSlots + slotCount(signature.outputs, signature.output_count);
}

/// Gives the tensor a new block, and returns its size.
int64_t allocate(Context &context, Slot &tensor, int64_t elementBytes) {
  int64_t bytes = elementCount(tensor.dims, tensor.rank) * elementBytes;
  tensor.owner = eddy_rt_allocate(&context, bytes);
  tensor.data = header(tensor.owner)->data();
  return bytes;
}

Slot copied(Context &context, const Slot &tensor, int64_t elementBytes) {
  Slot copy = tensor;
  int64_t bytes = allocate(context, copy, elementBytes);
  memcpy(copy.data, tensor.data, bytes);
  return copy;
}

/// A copy in which the axes from `middle` to `end` come ahead of those before them.
Slot rotated(Context &context, const Slot &tensor, int64_t elementBytes, int64_t middle,
             int64_t end) {
  Slot copy = tensor;
  for (int64_t axis = 0; axis < end; ++axis)
    copy.dims[axis] = tensor.dims[(axis + middle) % end];
  if (allocate(context, copy, elementBytes) == 0)
    return copy;
  int64_t rows = elementCount(tensor.dims, middle);
  int64_t columns = elementCount(tensor.dims + middle, end - middle);
  int64_t bytes = elementCount(tensor.dims + end, tensor.rank - end) * elementBytes;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      memcpy(static_cast<char *>(copy.data) + (column * rows + row) * bytes,
             static_cast<const char *>(tensor.data) + (row * columns + column) * bytes, bytes);
  return copy;
}

Slot asStored(Context &context, size_t state, const Slot &tensor) {
  int64_t axis = firstAxis(context, state);
  return rotated(context, tensor, elementBytes(context, state), axis, axis ? axis + 1 : 0);
}

Slot asDeclared(Context &context, size_t state) {
  int64_t axis = firstAxis(context, state);
  return rotated(context, context.states[state].tensor, elementBytes(context, state), axis ? 1 : 0,
                 axis ? axis + 1 : 0);
}

void keep(Context &context) {
  const Slot *next = nextValues(context);
  for (size_t state = 0; state < stateCount(*context.model); ++state) {
    Slot &tensor = context.states[state].tensor;
    if (context.model->states->growingAxes[state] >= 0)
      context.pool.retire(tensor.owner);
    else
      context.pool.release(tensor.owner);
    tensor = next[state];
  }
}

void startAfresh(Context &context) {
  for (size_t state = 0; state < stateCount(*context.model); ++state) {
    const eddy_port &port = portOf(context, state);
    Slot zeros{.rank = port.rank};
    for (int64_t axis = 0; axis < port.rank; ++axis)
      zeros.dims[axis] = port.dims[axis].size < 0 ? 0 : port.dims[axis].size;
    int64_t bytes = allocate(context, zeros, elementBytes(context, state));
    memset(zeros.data, 0, bytes);
    nextValues(context)[state] = asStored(context, state, zeros);
    context.pool.release(zeros.owner);
  }
  keep(context);
  context.draws = 0;
}

void open(Context &context) {
  size_t count = stateCount(*context.model);
  context.states = allocateArray<KeptTensor>(context, count);
  memset(context.states, 0, count * sizeof(KeptTensor));
  context.pool.returnsOutgrown = true;
  startAfresh(context);
}

// The context keeps its count through the run. So the run can append to a state where it lies, but
// cannot change what is there, and a failure has only a block's header to put right.
void lend(Context &context) {
  const eddy_signature &signature = context.model->signature;
  Slot *slots = context.inputSlots + slotCount(signature.inputs, signature.input_count);
  for (size_t state = 0; state < stateCount(*context.model); ++state) {
    auto &[tensor, count, usedBytes] = context.states[state];
    count = tensor.owner->count;
    usedBytes = header(tensor.owner)->usedBytes;
    slots[state] = tensor;
  }
}

void secure(Context &context) {
  Slot *next = nextValues(context);
  for (size_t state = 0; state < stateCount(*context.model); ++state)
    if (!next[state].owner)
      next[state] = copied(context, next[state], elementBytes(context, state));
}

void restore(Context &context) {
  for (size_t state = 0; state < stateCount(*context.model); ++state) {
    auto &[tensor, count, usedBytes] = context.states[state];
    tensor.owner->count = count;
    header(tensor.owner)->usedBytes = usedBytes;
  }
}

/// Does all of `action`, or nothing.
template <typename Action>
eddy_status attempt(Context *context, const Action &action) {
  if (eddy_status status = statusBeforeUse(context))
    return status;
  context->message[0] = '\0';
  context->pool.beginEpoch();
  if (succeeds(*context, action))
    return EDDY_OK;
  context->pool.sweepEpoch();
  return context->status;
}

void checkCount(Context &context, const eddy_value *values, size_t count) {
  if ((values ? count : 0) != stateCount(*context.model))
    fail(context, EDDY_INVALID_ARGUMENT, "the model has {} states, but was given {}",
         stateCount(*context.model), values ? count : 0);
}

} // namespace

extern "C" const StateHooks eddy_rt_state_hooks = {open, lend, secure, keep, restore};

eddy_status eddy_rt_reset(Context *context) {
  return attempt(context, [&] { startAfresh(*context); });
}

eddy_status eddy_rt_read_state(Context *context, eddy_value *values, size_t count) {
  return attempt(context, [&] {
    checkCount(*context, values, count);
    auto states = static_cast<int64_t>(count);
    Header *record =
        header(eddy_rt_record(context, states, states * (kFieldBytes + int64_t{sizeof(Slot)})));
    auto *copies = reinterpret_cast<Slot *>(record->data() + states * kFieldBytes);
    for (int64_t state = 0; state < states; ++state)
      record->held(state) = (copies[state] = asDeclared(*context, state)).owner;
    for (size_t state = 0; state < count; ++state) {
      const eddy_port &port = portOf(*context, state);
      values[state] = eddy_tensor(port.type, port.rank, copies[state].dims, copies[state].data);
    }
    context->pool.release(context->statesRead);
    context->statesRead = record;
  });
}

eddy_status eddy_rt_write_state(Context *context, const eddy_value *values, size_t count) {
  return attempt(context, [&] {
    checkCount(*context, values, count);
    for (size_t state = 0; state < count; ++state) {
      Slot given{};
      Block *made = readHostTensor(*context, portOf(*context, state), values[state], given);
      nextValues(*context)[state] = asStored(*context, state, given);
      context->pool.release(made);
    }
    keep(*context);
  });
}

eddy_status eddy_rt_fork(const Context *source, const eddy_options *options, Context **copy) {
  if (copy)
    *copy = nullptr;
  if (!source || source->creationStatus != EDDY_OK || source->isRunning)
    return EDDY_INVALID_ARGUMENT;
  if (eddy_status status = eddy_rt_create(source->model, options, copy))
    return status;
  Context &context = **copy;
  return context.creationStatus = attempt(&context, [&] {
           for (size_t state = 0; state < stateCount(*context.model); ++state)
             nextValues(context)[state] =
                 copied(context, source->states[state].tensor, elementBytes(context, state));
           keep(context);
           context.draws = source->draws;
         });
}

} // namespace eddy::runtime
