/* Treats the model of test_stress.py as a server might on a bad day.
 *
 * usage: stress TRIAL < FILE, where FILE has the arrays of `sample`
 */
#define _GNU_SOURCE
#include "model.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH = 96, TRIPS = 6, ROWS = 40, CALLERS = 8 };

/* Rows do not mix, so any of `x` give the same of `y`, and one of them the same of `z`. */
static struct {
  float x[ROWS + CALLERS][WIDTH], y[ROWS + CALLERS][WIDTH], z[ROWS + CALLERS][WIDTH];
} sample;

typedef struct {
  model_context *context;
  eddy_value y, z, steps, stacked;
  long calls, bytes;
  /* The allocator's calls from `first_refused` to `last_refused` fail, counted from 1. */
  long first_refused, last_refused, signalling_call;
} caller;

static void *allocate(void *user, size_t bytes, size_t alignment) {
  caller *self = user;
  const long call = __atomic_add_fetch(&self->calls, 1, __ATOMIC_RELAXED);
  if (call == self->signalling_call)
    assert(raise(SIGUSR1) == 0);
  void *memory;
  if ((call >= self->first_refused && call <= self->last_refused) ||
      posix_memalign(&memory, alignment, bytes))
    return NULL;
  self->bytes += (long)bytes;
  return memset(memory, 0xff, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
  ((caller *)user)->bytes -= (long)bytes;
  free(memory);
}

static eddy_status create(caller *self, eddy_options options) {
  options.struct_size = sizeof options;
  options.allocator = (eddy_allocator){allocate, release, self};
  return model_create(&options, &self->context);
}

static void destroy(caller *self) {
  model_destroy(self->context);
  assert(self->bytes == 0);
}

static eddy_status run(caller *self, int64_t trips, int64_t rows, const void *data) {
  const int64_t all[] = {rows, WIDTH}, one[] = {1, WIDTH};
  const eddy_value count = eddy_tensor(EDDY_INT64, 0, NULL, &trips),
                   x = eddy_tensor(EDDY_FLOAT32, 2, all, data),
                   u = eddy_tensor(EDDY_FLOAT32, 2, one, data);
  return model_run(self->context, &count, &x, &u, &self->y, &self->z, &self->steps, &self->stacked);
}

static void expect_rows(const float *found, const void *wanted, int64_t rows) {
  for (int64_t k = 0; k < rows * WIDTH; ++k)
    assert(__builtin_fabsf(found[k] - ((const float *)wanted)[k]) < 1e-4F);
}

static void expect_outputs(const caller *self, int first, int64_t rows) {
  assert(self->y.dims[0] == rows && self->steps.count == TRIPS && self->stacked.dims[0] == TRIPS);
  expect_rows(self->y.data, sample.y[first], rows);
  expect_rows(self->z.data, sample.z[first], 1);
  expect_rows(self->steps.items[TRIPS - 1].data, sample.y[first], rows);
  expect_rows((const float *)self->stacked.data + (TRIPS - 1) * rows * WIDTH, sample.y[first],
              rows);
}

static void expect_good_run(caller *self, int first, int64_t rows) {
  assert(run(self, TRIPS, rows, sample.x[first]) == EDDY_OK);
  expect_outputs(self, first, rows);
}

/* Returns whether the allocator was called often enough to refuse. */
static bool survives_refusal(long first, long last) {
  caller self = {.first_refused = first, .last_refused = last};
  eddy_status status = create(&self, (eddy_options){.threads = 2});
  const bool created = status == EDDY_OK;
  /* The second run starts while the outputs of the first are held. */
  for (int rows = 1; rows <= 2 && status == EDDY_OK; ++rows) {
    status = run(&self, TRIPS, rows, sample.x);
    if (status == EDDY_OK || rows > 1)
      expect_outputs(&self, 0, status == EDDY_OK ? rows : rows - 1);
  }
  const bool refused = self.calls >= first;
  /* One refusal may be overcome, by giving back spare blocks and asking again. */
  assert(status == EDDY_OK ? !refused || first == last : refused && status == EDDY_OUT_OF_MEMORY);
  assert(status == EDDY_OK || strstr(model_message(self.context), "memory"));
  self.last_refused = 0;
  if (created)
    expect_good_run(&self, 1, 3);
  destroy(&self);
  return refused;
}

static void refuse_each_allocation(void) {
  long call = 1;
  while (survives_refusal(call, call) && survives_refusal(call, INT64_MAX))
    ++call;
  assert(call > 3 * TRIPS);
}

/* Each time, the run must end in the same way and the next one must succeed in no more memory. */
static void expect_stops(eddy_options limits, eddy_status reason) {
  caller self = {0};
  assert(create(&self, limits) == EDDY_OK);
  long held = 0;
  for (int round = 0; round < 6; ++round) {
    assert(run(&self, INT64_MAX, 1, sample.x) == reason);
    assert(!limits.memory_limit || self.bytes <= (long)limits.memory_limit);
    expect_good_run(&self, 0, 1);
    if (round == 3)
      held = self.bytes;
  }
  assert(self.bytes <= held);
  destroy(&self);
}

static void reach_limits(void) {
  expect_stops((eddy_options){.iteration_limit = 20}, EDDY_ITERATION_LIMIT);
  expect_stops((eddy_options){.memory_limit = 1 << 19, .threads = 2}, EDDY_MEMORY_LIMIT);
}

static caller endless;

static void cancel_on_signal(int number) { model_cancel(endless.context); }

static void *cancel_once_busy(void *calls) {
  while (__atomic_load_n(&endless.calls, __ATOMIC_RELAXED) < *(long *)calls)
    sched_yield();
  model_cancel(endless.context);
  return NULL;
}

static void cancel(void) {
  assert(create(&endless, (eddy_options){.threads = 2}) == EDDY_OK);
  assert(signal(SIGUSR1, cancel_on_signal) != SIG_ERR);
  endless.signalling_call = 50;
  assert(run(&endless, INT64_MAX, 1, sample.x) == EDDY_CANCELLED);
  /* Every trip allocates, so the run has ended with the trip that was cancelled. */
  assert(endless.calls <= endless.signalling_call + 3);
  assert(run(&endless, TRIPS, 1, sample.x) == EDDY_CANCELLED);
  model_clear_cancel(endless.context);

  pthread_t other;
  long calls = endless.calls + 20;
  assert(pthread_create(&other, NULL, cancel_once_busy, &calls) == 0);
  assert(run(&endless, INT64_MAX, 1, sample.x) == EDDY_CANCELLED);
  pthread_join(other, NULL);
  model_clear_cancel(endless.context);
  expect_good_run(&endless, 0, ROWS);
  destroy(&endless);
}

static void *serve(void *number) {
  const int first = (int)(intptr_t)number;
  caller self = {0};
  assert(create(&self, (eddy_options){.threads = 1 + first % 3}) == EDDY_OK);
  for (int rows = 1 + first; rows <= ROWS; rows += 16)
    expect_good_run(&self, first, rows);
  destroy(&self);
  return NULL;
}

static void call_from_threads(void) {
  pthread_t threads[CALLERS];
  for (intptr_t k = 0; k < CALLERS; ++k)
    assert(pthread_create(&threads[k], NULL, serve, (void *)k) == 0);
  for (int k = 0; k < CALLERS; ++k)
    pthread_join(threads[k], NULL);
}

/* Each input ends where its memory does. */
static void misalign_inputs(void) {
  caller self = {0};
  assert(create(&self, (eddy_options){0}) == EDDY_OK);
  for (size_t offset = 0; offset < 32; ++offset) {
    const int64_t rows = 1 + (int64_t)offset % 7;
    const size_t bytes = rows * sizeof sample.x[0];
    char *memory = malloc(offset + bytes);
    assert(run(&self, TRIPS, rows, memcpy(memory + offset, sample.x, bytes)) == EDDY_OK);
    free(memory);
    expect_outputs(&self, 0, rows);
  }
  destroy(&self);
}

static void in_child(void (*action)(caller *), caller *self) {
  if (fork() == 0) {
    alarm(60); /* Only there to end a hang. */
    action(self);
    _exit(0);
  }
  int status;
  assert(wait(&status) > 0 && status == 0);
}

static void run_and_destroy(caller *self) {
  expect_good_run(self, 1, ROWS);
  destroy(self);
}

static void expect_refusal(caller *self) {
  assert(run(self, TRIPS, 1, sample.x) == EDDY_INVALID_ARGUMENT);
  assert(strstr(model_message(self->context), "forked"));
  model_destroy(self->context);
}

static void *run_until_cancelled(void *self) {
  assert(run(self, INT64_MAX, 1, sample.x) == EDDY_CANCELLED);
  return NULL;
}

static void survive_forks(void) {
  caller self = {0};
  assert(create(&self, (eddy_options){.threads = 16}) == EDDY_OK);
  in_child(destroy, &self);
  expect_good_run(&self, 0, ROWS);
  in_child(run_and_destroy, &self);

  pthread_t other;
  const long calls = self.calls;
  assert(pthread_create(&other, NULL, run_until_cancelled, &self) == 0);
  while (__atomic_load_n(&self.calls, __ATOMIC_RELAXED) == calls)
    sched_yield();
  in_child(expect_refusal, &self);
  model_cancel(self.context);
  pthread_join(other, NULL);
  model_clear_cancel(self.context);
  run_and_destroy(&self);
}

/* The last two are faults, which a sanitizer must report. */

static void read_expired_output(void) {
  caller self = {0};
  assert(create(&self, (eddy_options){0}) == EDDY_OK);
  expect_good_run(&self, 0, ROWS);
  const float *expired = self.y.data;
  expect_good_run(&self, 0, 1);
  expect_good_run(&self, 0, 1);
  expect_rows(expired, sample.y, 1);
}

static void write_lent_input(void) {
  pthread_t other;
  assert(pthread_create(&other, NULL, serve, NULL) == 0);
  *(volatile float *)&sample.x[20][0] = sample.x[20][0];
  pthread_join(other, NULL);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } trials[] = {{"refuse_each_allocation", refuse_each_allocation},
                {"reach_limits", reach_limits},
                {"cancel", cancel},
                {"call_from_threads", call_from_threads},
                {"misalign_inputs", misalign_inputs},
                {"survive_forks", survive_forks},
                {"read_expired_output", read_expired_output},
                {"write_lent_input", write_lent_input}};
  assert(argc == 2 && fread(&sample, sizeof sample, 1, stdin) == 1);
  for (size_t k = 0; k < sizeof trials / sizeof *trials; ++k)
    if (strcmp(argv[1], trials[k].name) == 0) {
      trials[k].run();
      return 0;
    }
  return 2;
}
