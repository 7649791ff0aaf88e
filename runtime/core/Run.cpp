// One run, from the caller's inputs to the caller's outputs.
#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

const eddy_signature &signatureForCallers(const Model &model) {
  return model.maps ? model.maps->signature : model.signature;
}

void runOrFail(Context &context, const eddy_value *const *inputs, eddy_value *const *outputs) {
  const States *states = context.model->states;
  if (states)
    states->hooks->lend(context);
  if (isCancelled(context))
    fail(context, EDDY_CANCELLED, "the run was cancelled before it started");
  context.iterationsLeft = static_cast<int64_t>(context.options.iteration_limit);
  context.stack = {};
  context.strings = {};
  context.audience.shown = 0;
  const Accelerator *accelerator = context.model->accelerator;
  if (accelerator)
    accelerator->enter(context);
  const Maps *maps = context.model->maps;
  (maps ? maps->takeInputs : takeInputs)(context, inputs);
  context.main(&context, context.inputSlots, context.outputSlots);
  if (states && isCancelled(context))
    fail(context, EDDY_CANCELLED, "the run was cancelled");
  if (states)
    states->hooks->secure(context);
  Block *published = (maps ? maps->publishOutputs : publishOutputs)(context, outputs);
  if (accelerator)
    accelerator->leave(context, true);

  if (states)
    states->hooks->keep(context);
  context.pool.release(context.stack.block);
  context.pool.release(context.strings.memory);
  context.pool.release(context.inputs);
  context.earlierOutputs = context.latestOutputs;
  context.latestOutputs = published;
}

/// Another thread may fork at any time, so no store of the run may pass this one.
void setRunning(Context &context, bool isRunning) {
  __atomic_thread_fence(__ATOMIC_RELEASE);
  context.isRunning = isRunning;
  __atomic_thread_fence(__ATOMIC_RELEASE);
}

} // namespace

eddy_status statusBeforeUse(Context *context) {
  if (!context)
    return EDDY_INVALID_ARGUMENT;
  if (context->creationStatus != EDDY_OK)
    return context->creationStatus;
  // Any other context runs after a fork: the caller does the shares of the missing workers.
  bool lostGpu = context->model->accelerator && isInherited(*context);
  // The message of a run that is in progress, and has called back, is left alone.
  if (!lostGpu && !isTorn(*context))
    return context->isRunning ? EDDY_INVALID_ARGUMENT : EDDY_OK;
  context->message[0] = '\0';
  append(*context, "a forked process cannot use this context: {}",
         lostGpu ? "it is on a GPU" : "it was in the middle of a run");
  return EDDY_INVALID_ARGUMENT;
}

eddy_status eddy_rt_run(Context *context, const eddy_value *const *inputs,
                        eddy_value *const *outputs) {
  if (eddy_status status = statusBeforeUse(context))
    return status;
  setRunning(*context, true);
  context->message[0] = '\0';
  context->pool.release(context->earlierOutputs);
  context->earlierOutputs = nullptr;

  // Inputs are lent without their owners, so a run changes no earlier block but those of
  // the states, and sweeping its own blocks undoes the rest.
  context->pool.beginEpoch();
  if (!succeeds(*context, [&] { runOrFail(*context, inputs, outputs); })) {
    if (context->model->accelerator)
      context->model->accelerator->leave(*context, false);
    if (context->model->states)
      context->model->states->hooks->restore(*context);
    context->pool.sweepEpoch();
    setRunning(*context, false);
    return context->status;
  }
  setRunning(*context, false);
  return EDDY_OK;
}

eddy_status eddy_rt_run_arguments(Context *context, va_list *arguments) {
  if (eddy_status status = statusBeforeUse(context))
    return status;
  const eddy_signature &signature = signatureForCallers(*context->model);
  for (size_t index = 0; index < signature.input_count; ++index)
    context->inputPointers[index] = va_arg(*arguments, const eddy_value *);
  for (size_t index = 0; index < signature.output_count; ++index)
    context->outputPointers[index] = va_arg(*arguments, eddy_value *);
  return eddy_rt_run(context, context->inputPointers, context->outputPointers);
}

eddy_status eddy_rt_run_values(Context *context, const eddy_value *inputs, size_t inputCount,
                               eddy_value *outputs, size_t outputCount) {
  if (eddy_status status = statusBeforeUse(context))
    return status;
  const eddy_signature &signature = signatureForCallers(*context->model);
  inputCount = inputs ? inputCount : 0;
  outputCount = outputs ? outputCount : 0;
  if (inputCount != signature.input_count || outputCount != signature.output_count) {
    context->message[0] = '\0';
    append(*context, "the model has {} inputs and {} outputs, but was given {} and {}",
           signature.input_count, signature.output_count, inputCount, outputCount);
    return EDDY_INVALID_ARGUMENT;
  }
  for (size_t index = 0; index < inputCount; ++index)
    context->inputPointers[index] = inputs + index;
  for (size_t index = 0; index < outputCount; ++index)
    context->outputPointers[index] = outputs + index;
  return eddy_rt_run(context, context->inputPointers, context->outputPointers);
}

} // namespace eddy::runtime
