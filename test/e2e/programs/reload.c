/* Loads a library, runs it and unloads it over and over, and prints the process's footprint after
 * the first few cycles and after the last.
 *
 * usage: reload LIBRARY CYCLES
 */
#define _GNU_SOURCE
#include "footprint.h"
#include "model.h"

#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { WARM_UP_CYCLES = 50, WIDTH = 96 };

#define FIND(library, name) (__extension__(__typeof__(&name)) dlsym(library, #name))

static void cycle(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  assert(library);
  eddy_options options = eddy_default_options();
  options.threads = 3;
  options.iteration_limit = 5;
  model_context *context;
  assert(FIND(library, model_create)(&options, &context) == EDDY_OK);

  static const float row[WIDTH];
  const int64_t dims[] = {1, WIDTH};
  const eddy_value x = eddy_tensor(EDDY_FLOAT32, 2, dims, row);
  for (int64_t trips = 3; trips <= 6; trips += 3) {
    const eddy_value count = eddy_tensor(EDDY_INT64, 0, NULL, &trips);
    eddy_status status = FIND(library, model_run)(context, &count, &x, &x, NULL, NULL, NULL, NULL);
    assert(status == (trips == 3 ? EDDY_OK : EDDY_ITERATION_LIMIT));
  }
  FIND(library, model_destroy)(context);
  assert(dlclose(library) == 0);
  assert(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

static void run_cycles(const char *path, long count) {
  while (count--)
    cycle(path);
  /* The system lists a thread for a moment after it has been joined. */
  for (int waits = 0; waits < 1000 && count_entries("/proc/self/task") > 1; ++waits)
    usleep(10000);
  print_footprint();
}

int main(int argc, char **argv) {
  assert(argc == 3);
  setbuf(stdout, NULL);
  run_cycles(argv[1], WARM_UP_CYCLES);
  run_cycles(argv[1], strtol(argv[2], NULL, 10));
  return 0;
}
