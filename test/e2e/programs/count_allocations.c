/* Streams noise through Silero VAD, and prints how often the warm-up and the runs after it called
 * the options' allocator and the C library's. Two lines before that have the process's footprint
 * before and after those runs.
 *
 * usage: count_allocations THREADS default|custom RUNS
 */
#include "footprint.h"
#include "silero.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP_RUNS = 3, WINDOW = 576 };

static long libc_calls, custom_calls, custom_bytes;

/* A program's definitions take the place of glibc's, in every library that it loads. */
#define COUNT_CALLS(name, implementation, parameters, arguments)                                   \
  void *implementation parameters;                                                                 \
  void *name parameters {                                                                          \
    __atomic_add_fetch(&libc_calls, 1, __ATOMIC_RELAXED);                                          \
    return implementation arguments;                                                               \
  }
COUNT_CALLS(malloc, __libc_malloc, (size_t bytes), (bytes))
COUNT_CALLS(calloc, __libc_calloc, (size_t count, size_t bytes), (count, bytes))
COUNT_CALLS(realloc, __libc_realloc, (void *memory, size_t bytes), (memory, bytes))
COUNT_CALLS(aligned_alloc, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  *memory = aligned_alloc(alignment, bytes);
  return *memory == NULL;
}

static void *allocate(void *user, size_t bytes, size_t alignment) {
  ++custom_calls;
  custom_bytes += (long)bytes;
  return __libc_memalign(alignment, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
  custom_bytes -= (long)bytes;
  free(memory);
}

static void stream(silero_context *context, eddy_value *state, int runs) {
  static const int64_t rate = 16000, dims[] = {1, WINDOW};
  static float window[WINDOW];
  const eddy_value audio = eddy_tensor(EDDY_FLOAT32, 2, dims, window);
  const eddy_value sample_rate = eddy_tensor(EDDY_INT64, 0, NULL, &rate);
  while (runs--) {
    for (int k = 0; k < WINDOW; ++k)
      window[k] = (float)(rand() % 200 - 100) / 1000;
    eddy_value probability, next_state;
    if (silero_run(context, &audio, state, &sample_rate, &probability, &next_state) != EDDY_OK) {
      fprintf(stderr, "%s\n", silero_message(context));
      exit(1);
    }
    *state = next_state;
  }
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  eddy_options options = eddy_default_options();
  options.threads = strtoul(argv[1], NULL, 10);
  if (strcmp(argv[2], "custom") == 0)
    options.allocator = (eddy_allocator){allocate, release, NULL};

  static const float zeros[2 * 1 * 128];
  const int64_t dims[] = {2, 1, 128};
  eddy_value state = eddy_tensor(EDDY_FLOAT32, 3, dims, zeros);

  setbuf(stdout, NULL);
  libc_calls = 0;
  silero_context *context;
  if (silero_create(&options, &context) != EDDY_OK)
    return 1;
  stream(context, &state, WARM_UP_RUNS);
  const long libc_warm_up = libc_calls, custom_warm_up = custom_calls;
  print_footprint();
  libc_calls = libc_warm_up;
  stream(context, &state, (int)strtol(argv[3], NULL, 10));
  const long libc_later = libc_calls - libc_warm_up, custom_later = custom_calls - custom_warm_up;
  print_footprint();
  silero_destroy(context);

  printf("{\"warm_up\": {\"default\": %ld, \"custom\": %ld},"
         " \"later\": {\"default\": %ld, \"custom\": %ld}, \"leaked_bytes\": %ld}\n",
         libc_warm_up, custom_warm_up, libc_later, custom_later, custom_bytes);
  return 0;
}
