/* Uses all of version 1 of the C interface, on shop.onnxtxt with `tax` bound to 7.
 *
 * usage: program WEIGHT_FILE
 */
#define _POSIX_C_SOURCE 200112L
#include "shop.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long held_bytes;

static void *allocate(void *user, size_t bytes, size_t alignment) {
  void *memory;
  *(long *)user += (long)bytes;
  return posix_memalign(&memory, alignment, bytes) ? NULL : memory;
}

static void release(void *user, void *memory, size_t bytes) {
  *(long *)user -= (long)bytes;
  free(memory);
}

eddy_operator first_row, first_row_shapes;

eddy_status first_row_shapes(const eddy_call *call) {
  if (call->inputs[0].dims[0] == 0) {
    snprintf(call->message, call->message_size, "%s", (const char *)call->operator_data);
    return EDDY_NODE_FAILED;
  }
  call->outputs[0].dims[0] = call->inputs[0].dims[1];
  return EDDY_OK;
}

eddy_status first_row(const eddy_call *call) {
  assert(call->struct_size >= sizeof *call && call->input_count == 1 && call->output_count == 1);
  const eddy_output *row = call->outputs;
  assert(row->type == EDDY_FLOAT32 && row->rank == 1 && !eddy_find_attribute(call, "other"));
  const float factor = *(const float *)eddy_find_attribute(call, "factor")->data;
  for (int64_t k = 0; k < row->dims[0]; ++k)
    ((float *)row->data)[k] = factor * ((const float *)call->inputs[0].data)[k];
  return EDDY_OK;
}

static void expect_ascending(const int *constants, size_t bytes, int first) {
  for (size_t k = 0; k < bytes / sizeof *constants; ++k)
    assert(constants[k] == first + (int)k);
}

static void check_constants(void) {
  /* clang-format off */
  const int statuses[] = {EDDY_OK, EDDY_INVALID_ARGUMENT, EDDY_INVALID_INPUT, EDDY_NODE_FAILED,
      EDDY_OUT_OF_MEMORY, EDDY_MEMORY_LIMIT, EDDY_ITERATION_LIMIT, EDDY_DEPTH_LIMIT,
      EDDY_CANCELLED, EDDY_UNSUPPORTED_HARDWARE, EDDY_SYSTEM_ERROR, EDDY_INVALID_WEIGHTS};
  const int types[] = {EDDY_FLOAT32, EDDY_UINT8, EDDY_INT8, EDDY_UINT16, EDDY_INT16, EDDY_INT32,
      EDDY_INT64, EDDY_STRING, EDDY_BOOL, EDDY_FLOAT16, EDDY_FLOAT64, EDDY_UINT32, EDDY_UINT64,
      EDDY_COMPLEX64, EDDY_COMPLEX128, EDDY_BFLOAT16, EDDY_FLOAT8E4M3FN, EDDY_FLOAT8E4M3FNUZ,
      EDDY_FLOAT8E5M2, EDDY_FLOAT8E5M2FNUZ, EDDY_UINT4, EDDY_INT4, EDDY_FLOAT4E2M1,
      EDDY_FLOAT8E8M0, EDDY_UINT2, EDDY_INT2};
  /* clang-format on */
  expect_ascending(statuses, sizeof statuses, 0);
  expect_ascending(types, sizeof types, 1);
  assert(EDDY_TENSOR == 1 && EDDY_SEQUENCE == 2 && EDDY_OPTIONAL == 3);
  assert(EDDY_DEVICE_HOST == 0 && EDDY_DEVICE_CUDA == 1 && EDDY_ABI_VERSION >= 1);
}

static void check_signature(const eddy_signature *signature) {
  assert(signature->abi_version >= 1);
  assert(signature->input_count == 5 && signature->output_count == 5);
  const eddy_port *x = &signature->inputs[0], *stock = &signature->inputs[3];
  assert(!strcmp(x->name, "x") && x->kind == EDDY_TENSOR && x->type == EDDY_FLOAT32);
  assert(x->rank == 2 && x->dims[0].size == -1 && !strcmp(x->dims[0].name, "batch"));
  assert(x->dims[1].size == 2 && !*x->dims[1].name && !x->optional);
  assert(stock->kind == EDDY_SEQUENCE && stock->position == 4 && signature->inputs[4].optional);
  assert(!strcmp(signature->outputs[3].name, "picked") && signature->outputs[3].rank == 0);
}

static int64_t days = 2, pick = 2, x_dims[] = {1, 2};
static eddy_value in[5], out[5];

static void make_inputs(void) {
  static const float x[] = {1, 1};
  static const eddy_string names[] = {{"ab", 2}};
  static const int64_t one[] = {1}, five = 5;
  static eddy_value item, chosen;
  item = eddy_tensor(EDDY_INT64, 1, one, &five);
  chosen = eddy_tensor(EDDY_INT64, 0, NULL, &pick);
  in[0] = eddy_tensor(EDDY_FLOAT32, 2, x_dims, x);
  in[1] = eddy_tensor(EDDY_INT64, 0, NULL, &days);
  in[2] = eddy_tensor(EDDY_STRING, 1, one, names);
  in[3] = eddy_sequence(1, &item);
  in[4] = eddy_optional(&chosen);
}

static void check_results(shop_context *shop) {
  assert(shop_run_values(shop, in, 5, out, 5) == EDDY_OK && !*shop_message(shop));
  const float *y = out[0].data;
  assert(out[0].kind == EDDY_TENSOR && out[0].device == EDDY_DEVICE_HOST && out[0].rank == 2);
  assert(out[0].type == EDDY_FLOAT32 && out[0].dims[1] == 2 && y[0] == 1 && y[1] == 5);
  const eddy_string *twice = out[1].data;
  assert(twice->length == 4 && !memcmp(twice->data, "abab", 4));
  assert(out[2].count == 2 && *(const int64_t *)out[2].items[1].data == 7);
  assert(*(const int64_t *)out[3].data == 30 && ((const float *)out[4].data)[1] == 2.5F);

  /* Outputs are fed back, and outlive the next run. */
  const eddy_value none = eddy_optional(NULL);
  assert(shop_run(shop, &out[0], &in[1], &in[2], &out[2], &none, &out[0], NULL, &out[2], &out[3],
                  NULL) == EDDY_OK);
  assert(y[1] == 5 && ((const float *)out[0].data)[1] == 9);
  assert(out[2].count == 3 && *(const int64_t *)out[3].data == 10);
}

static void expect_failure(shop_context *shop, int64_t *knob, int64_t value, eddy_status status,
                           const char *word) {
  const int64_t usual = *knob;
  *knob = value;
  assert(shop_run_values(shop, in, 5, out, 5) == status && strstr(shop_message(shop), word));
  *knob = usual;
}

static void check_failures(shop_context *shop) {
  assert(shop_run_values(shop, in, 4, out, 5) == EDDY_INVALID_ARGUMENT);
  expect_failure(shop, &x_dims[1], 1, EDDY_INVALID_INPUT, "x");
  expect_failure(shop, &pick, 3, EDDY_NODE_FAILED, "choose");
  expect_failure(shop, &x_dims[0], 0, EDDY_NODE_FAILED, "sold out");
  expect_failure(shop, &days, 1000, EDDY_ITERATION_LIMIT, "100");
  shop_cancel(shop);
  assert(shop_run_values(shop, in, 5, out, 5) == EDDY_CANCELLED);
  shop_clear_cancel(shop);
}

static void expect_no_context(const eddy_options *options, eddy_status status) {
  shop_context *shop;
  assert(shop_create(options, &shop) == status && *shop_message(shop));
  shop_destroy(shop);
}

int main(int argc, char **argv) {
  assert(argc == 2);
  check_constants();
  check_signature(shop_signature());
  make_inputs();

  eddy_options options = eddy_default_options();
  options.threads = 2;
  options.allocator = (eddy_allocator){allocate, release, &held_bytes};
  options.seed = 1;
  options.memory_limit = 1 << 24;
  options.iteration_limit = 100;
  options.depth_limit = 10;
  options.weights_path = argv[1];
  options.operator_data = "sold out";
  shop_context *shop;
  assert(shop_create(&options, &shop) == EDDY_OK && held_bytes > 0);
  check_results(shop);
  check_failures(shop);
  check_results(shop);
  shop_destroy(shop);

  options.memory_limit = 1;
  expect_no_context(&options, EDDY_MEMORY_LIMIT);
  options.memory_limit = 0;
  options.weights_path = argv[0];
  expect_no_context(&options, EDDY_INVALID_WEIGHTS);
  assert(held_bytes == 0);
  return 0;
}
