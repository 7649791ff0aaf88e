// The life of a context.
#include "runtime/core/Context.h"

#include <string.h>

namespace eddy::runtime {
namespace {

constexpr uint64_t kMaxThreads = 1024;
constexpr uint64_t kDefaultDepthLimit = 1'000'000;
/// A program that was built against the oldest header of this interface has only these fields.
constexpr size_t kMinOptionsBytes = offsetof(eddy_options, gpu);

uint64_t limitOr(uint64_t limit, uint64_t fallback) {
  if (limit == 0)
    return fallback;
  return limit < INT64_MAX ? limit : INT64_MAX;
}

eddy_options withDefaults(const eddy_options *given) {
  eddy_options options = eddy_default_options();
  if (given && given->struct_size >= kMinOptionsBytes)
    memcpy(&options, given,
           given->struct_size < sizeof options ? given->struct_size : sizeof options);
  if (options.arena)
    options.allocator = allocatorOver(options.arena, options.arena_bytes);
  else if (!options.allocator.allocate || !options.allocator.release)
    options.allocator = os::kHeap;
  options.threads = options.threads ? options.threads : 1;
  options.memory_limit = limitOr(options.memory_limit, INT64_MAX);
  options.iteration_limit = limitOr(options.iteration_limit, INT64_MAX);
  options.depth_limit = limitOr(options.depth_limit, kDefaultDepthLimit);
  return options;
}

void checkOptions(Context &context, const eddy_options &given) {
  constexpr size_t kMaxOptionsBytes = 4096;
  if (given.struct_size < kMinOptionsBytes || given.struct_size > kMaxOptionsBytes)
    fail(context, EDDY_INVALID_ARGUMENT,
         "the options' struct_size is {}; start from eddy_default_options()", given.struct_size);
  for (size_t offset = sizeof given; offset < given.struct_size; ++offset)
    if (reinterpret_cast<const char *>(&given)[offset] != 0)
      fail(context, EDDY_INVALID_ARGUMENT, "an option is set that is newer than this library");
  if (!given.allocator.allocate != !given.allocator.release)
    fail(context, EDDY_INVALID_ARGUMENT, "an allocator needs both allocate and release");
  if (context.options.arena && given.allocator.allocate)
    fail(context, EDDY_INVALID_ARGUMENT, "give an arena or an allocator, not both");
  if (!context.options.arena && context.options.arena_bytes > 0)
    fail(context, EDDY_INVALID_ARGUMENT, "arena_bytes is set, but the arena is a null pointer");
  if (given.threads > kMaxThreads)
    fail(context, EDDY_INVALID_ARGUMENT, "threads is {}, but at most {} are allowed", given.threads,
         kMaxThreads);
  int32_t target = context.options.output_device;
  if (target != EDDY_DEVICE_HOST && (target != EDDY_DEVICE_CUDA || !context.model->accelerator))
    fail(context, EDDY_INVALID_ARGUMENT, "output_device is {}, where this model does not run",
         target);
}

Slot *reserveSlots(Context &context, size_t count) {
  return static_cast<Slot *>(memset(allocateArray<Slot>(context, count), 0, count * sizeof(Slot)));
}

void initialize(Context &context, const eddy_options *given) {
  if (given)
    checkOptions(context, *given);
  context.variant = &os::chooseVariant(context);
  context.main = context.variant->main;

  const eddy_signature &signature = context.model->signature;
  context.inputSlots = reserveSlots(context, inputSlotCount(*context.model));
  context.outputSlots = reserveSlots(context, outputSlotCount(*context.model));
  context.inputPointers = allocateArray<const eddy_value *>(context, signature.input_count);
  context.outputPointers = allocateArray<eddy_value *>(context, signature.output_count);
  context.arena = allocateArray<char>(context, context.model->arenaBytes);

  context.threads = static_cast<int64_t>(context.options.threads);
  if (context.threads > 1)
    os::startThreads(context);
  if (context.model->expectedWeights)
    os::openWeightFile(context);
  else if (context.options.weights_path)
    fail(context, EDDY_INVALID_ARGUMENT, "a weight file is given, but the library has its own");
  else
    context.weights = context.model->weights;
  if (context.model->states)
    context.model->states->hooks->open(context);
  if (context.model->accelerator)
    context.model->accelerator->open(context);
}

} // namespace

void unwind(Core &core, eddy_status status) {
  core.status = status;
  os::abandon(contextOf(&core).landing);
}

eddy_status eddy_rt_create(const Model *model, const eddy_options *options, Context **context) {
  if (!context)
    return EDDY_INVALID_ARGUMENT;
  eddy_options settings = withDefaults(options);
  const eddy_allocator &allocator = settings.allocator;
  void *memory = allocator.allocate
                     ? allocator.allocate(allocator.user, sizeof(Context), alignof(Context))
                     : nullptr;
  *context = static_cast<Context *>(memory);
  if (!memory)
    return EDDY_OUT_OF_MEMORY;

  Context &created = *static_cast<Context *>(memset(memory, 0, sizeof(Context)));
  created.model = model;
  created.creator = os::processId();
  created.options = settings;
  created.pool.initialize(allocator, static_cast<int64_t>(settings.memory_limit - sizeof(Context)));
  created.pool.keepsStale = settings.arena != nullptr;
  succeeds(created, [&] { initialize(created, options); });
  if (model->accelerator)
    model->accelerator->leave(created, false);
  return created.creationStatus = created.status;
}

void eddy_rt_destroy(Context *context) {
  if (!context)
    return;
  if (!isInherited(*context)) {
    if (context->model->accelerator)
      context->model->accelerator->close(*context);
    os::stopThreads(*context);
  }
  if (!isTorn(*context))
    context->pool.destroy();
  os::closeWeightFile(*context);
  eddy_allocator allocator = context->options.allocator;
  allocator.release(allocator.user, context, sizeof(Context));
}

const char *eddy_rt_message(const Context *context) {
  return context ? context->message
                 : "there is no context: it is null, or memory or an arena was lacking";
}

void eddy_rt_cancel(Context *context) {
  if (context)
    __atomic_store_n(&context->cancelled, 1, __ATOMIC_RELAXED);
}

void eddy_rt_clear_cancel(Context *context) {
  if (context)
    __atomic_store_n(&context->cancelled, 0, __ATOMIC_RELAXED);
}

} // namespace eddy::runtime
