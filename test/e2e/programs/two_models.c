/* Uses two models through the C interface, and prints one line for each thing that it tries.
 *
 * counter: adds one to each element of x, `trips` times.  picker: returns x[index].
 */
#include "counter.h"
#include "picker.h"

#include <pthread.h>
#include <stdio.h>

static const int64_t dims[] = {3}, numbers[] = {10, 20, 30};

static int64_t first(eddy_value tensor) { return *(const int64_t *)tensor.data; }

static eddy_status count(counter_context *context, int64_t trips, eddy_value *state) {
  const eddy_value limit = eddy_tensor(EDDY_INT64, 0, NULL, &trips);
  return counter_run(context, &limit, state, state);
}

static void pick(picker_context *context, const eddy_value *from, int64_t index) {
  eddy_value inputs[2], output;
  inputs[0] = *from;
  inputs[1] = eddy_tensor(EDDY_INT64, 0, NULL, &index);
  const eddy_status status = picker_run_values(context, inputs, 2, &output, 1);
  if (status == EDDY_OK)
    printf("picked %d\n", (int)first(output));
  else
    printf("status %d: %s\n", status, picker_message(context));
}

static void feed_back_and_recover(void) {
  eddy_options options = eddy_default_options();
  options.iteration_limit = 1000;
  counter_context *counter;
  picker_context *picker;
  counter_create(&options, &counter);
  picker_create(NULL, &picker);

  eddy_value state = eddy_tensor(EDDY_INT64, 1, dims, numbers);
  for (int run = 0; run < 5; ++run)
    count(counter, 900, &state);
  pick(picker, &state, 1);
  const eddy_status status = count(counter, INT64_MAX, &state);
  printf("status %d: %s\n", status, counter_message(counter));
  count(counter, 1, &state);
  pick(picker, &state, 3);
  pick(picker, &state, 2);
  counter_destroy(counter);
  picker_destroy(picker);
}

static void *count_forever(void *context) {
  eddy_value state = eddy_tensor(EDDY_INT64, 1, dims, numbers);
  printf("status %d\n", count(context, INT64_MAX, &state));
  return NULL;
}

static void cancel_and_recover(void) {
  counter_context *counter;
  counter_create(NULL, &counter);
  pthread_t thread;
  pthread_create(&thread, NULL, count_forever, counter);
  for (volatile int delay = 0; delay < 10000000; ++delay) {
  }
  counter_cancel(counter);
  pthread_join(thread, NULL);

  counter_clear_cancel(counter);
  eddy_value state = eddy_tensor(EDDY_INT64, 1, dims, numbers);
  count(counter, 2, &state);
  printf("counted to %d\n", (int)first(state));
  counter_destroy(counter);
}

int main(void) {
  const eddy_signature *signature = picker_signature();
  const eddy_port *port = &signature->inputs[0];
  printf("version %d: %s[%s], of %d inputs\n", (int)signature->abi_version, port->name,
         port->dims[0].name, (int)signature->input_count);
  feed_back_and_recover();
  cancel_and_recover();
  return 0;
}
