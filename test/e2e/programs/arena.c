/* Runs a model of one float input in arenas of many sizes and alignments. The one that the header
 * states must do, and a smaller one must give the same results or EDDY_OUT_OF_MEMORY. Prints how
 * many arenas gave each. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

enum { GUARD = 256, UNTOUCHED = 0x5a, RUNS = 5, SIZES = 150 };

static char memory[GUARD + model_arena_bytes + GUARD];
static float numbers[4096];

static void require(int condition, const char *what, size_t bytes) {
  if (condition)
    return;
  printf("%s, in an arena of %lu bytes\n", what, (unsigned long)bytes);
  exit(1);
}

static eddy_status run_in(char *arena, size_t bytes, float *total) {
  const eddy_port *port = model_signature()->inputs;
  int64_t dims[8];
  for (int32_t axis = 0; axis < port->rank; ++axis)
    dims[axis] = port->dims[axis].size;
  eddy_value input = eddy_tensor(EDDY_FLOAT32, port->rank, dims, numbers), output;

  eddy_options options = eddy_default_options();
  options.arena = arena;
  options.arena_bytes = bytes;
  model_context *context = NULL;
  eddy_status status = model_create(&options, &context);
  for (int run = 0; run < RUNS && status == EDDY_OK; ++run)
    if ((status = model_run(context, &input, &output)) == EDDY_OK)
      *total += *(const float *)output.data;
  require(status == EDDY_OK || strstr(model_message(context), "memory"), "no message", bytes);
  model_destroy(context);
  return status;
}

int main(void) {
  for (size_t index = 0; index < sizeof numbers / sizeof *numbers; ++index)
    numbers[index] = (float)(index * 7 % 17) / 16 - 0.5f;
  float expected = 0;
  int failures = 0;
  for (size_t step = 0; step <= SIZES; ++step) {
    size_t bytes = (size_t)((uint64_t)model_arena_bytes * (SIZES - step) / SIZES);
    char *arena = memory + GUARD - 1 - step % 64;
    memset(memory, UNTOUCHED, sizeof memory);
    float total = 0;
    eddy_status status = run_in(arena, bytes, step == 0 ? &expected : &total);
    require(status == EDDY_OK || (step > 0 && status == EDDY_OUT_OF_MEMORY), "a failure", bytes);
    require(step == 0 || status != EDDY_OK || total == expected, "another result", bytes);
    for (char *at = memory; at < memory + sizeof memory;
         at = at + 1 == arena ? arena + bytes : at + 1)
      require(*at == UNTOUCHED, "a write outside", bytes);
    failures += status != EDDY_OK;
  }
  printf("%d %d\n", SIZES + 1 - failures, failures);
  return 0;
}
