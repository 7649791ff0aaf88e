/* Squares a matrix of ones on a thread with a stack of the given size, or else of the size in the
 * header. Below the stack lie a guard page and then memory that must stay as it is.
 *
 * usage: small_stack [BYTES]
 */
#define _GNU_SOURCE
#include "model.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 64, BELOW = 1 << 20 };

static char *memory;
static size_t spent_bytes;

static void finish(const char *outcome) {
  for (size_t k = 0; k < BELOW; ++k)
    if (memory[k] != 'x')
      outcome = "wrote past the guard";
  _exit(write(STDOUT_FILENO, outcome, strlen(outcome)) < 0);
}

static void on_fault(int number) { finish("stopped at the guard"); }

static void square(void) {
  static float ones[SIZE * SIZE];
  for (int k = 0; k < SIZE * SIZE; ++k)
    ones[k] = 1;
  const int64_t dims[] = {SIZE, SIZE};
  eddy_value x = eddy_tensor(EDDY_FLOAT32, 2, dims, ones), y;
  model_context *context;
  assert(model_create(NULL, &context) == EDDY_OK);
  assert(model_run(context, &x, &y) == EDDY_OK && *(const float *)y.data == SIZE);
  x.rank = 1;
  assert(model_run(context, &x, &y) == EDDY_INVALID_INPUT);
  model_destroy(context);
}

static void *on_thread(void *unused) {
  static char spare[1 << 17];
  assert(sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL) == 0);
  volatile char spent[spent_bytes + 1];
  spent[0] = 0;
  square();
  finish(spent[0] ? "" : "ran");
  return NULL;
}

int main(int argc, char **argv) {
  size_t bytes = argc > 1 ? strtoul(argv[1], NULL, 10) : model_stack_bytes;
  /* AArch64 allows no small stacks, so the thread uses up the difference. */
  if (bytes < (size_t)PTHREAD_STACK_MIN)
    spent_bytes = PTHREAD_STACK_MIN - bytes;
  bytes += spent_bytes;
  const size_t page = sysconf(_SC_PAGESIZE);
  memory =
      mmap(NULL, BELOW + page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(memory, 'x', BELOW);
  assert(mprotect(memory + BELOW, page, PROT_NONE) == 0);
  struct sigaction action = {.sa_flags = SA_ONSTACK};
  action.sa_handler = on_fault;
  assert(sigaction(SIGSEGV, &action, NULL) == 0);

  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  assert(pthread_attr_setstack(&attributes, memory + BELOW + page, bytes) == 0);
  assert(pthread_create(&thread, &attributes, on_thread, NULL) == 0);
  pthread_join(thread, NULL);
  return 1;
}
