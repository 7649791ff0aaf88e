// WebAssembly, with module.mjs as its host.
#include "runtime/os/System.h"

#include <stdlib.h>

// A function can be left only by returning, or by an exception of the host's.
[[clang::import_module("eddy"), clang::import_name("attempt")]] bool
catchFailure(void (*body)(void *), void *argument);
[[noreturn, clang::import_module("eddy"), clang::import_name("abandon")]] void throwFailure();
[[clang::import_module("eddy"), clang::import_name("token")]] int showToken(void *, int64_t token);

namespace eddy::runtime::os {

bool attempt(void **, void (*body)(void *), void *argument) {
  // The frames that an exception skips do not put the stack pointer back.
  void *stack = nullptr;
  __asm__ volatile(".globaltype __stack_pointer, i32\n"
                   "global.get __stack_pointer\n"
                   "local.set %0"
                   : "=r"(stack));
  bool succeeded = catchFailure(body, argument);
  __asm__ volatile("local.get %0\n"
                   "global.set __stack_pointer" ::"r"(stack));
  return succeeded;
}

void abandon(void *) { throwFailure(); }

const eddy_allocator kHeap = {
    [](void *, size_t bytes, size_t alignment) { return aligned_alloc(alignment, bytes); },
    [](void *, void *memory, size_t) { free(memory); }, nullptr};

[[clang::export_name("call")]] void call(void (*body)(void *), void *argument) { body(argument); }

[[clang::export_name("allocate")]] void *allocate(size_t bytes) { return malloc(bytes); }

[[clang::export_name("release")]] void release(void *memory) { free(memory); }

/// They last until the next call.
[[clang::export_name("options")]] const eddy_options *
optionsWith(uint64_t seed, uint64_t memoryLimit, uint64_t iterationLimit, uint64_t depthLimit) {
  static eddy_options options;
  options = {.struct_size = sizeof options,
             .seed = seed,
             .memory_limit = memoryLimit,
             .iteration_limit = iterationLimit,
             .depth_limit = depthLimit};
  return &options;
}

[[clang::export_name("tokenCallback")]] eddy_token_callback *tokenCallback() { return showToken; }

} // namespace eddy::runtime::os
