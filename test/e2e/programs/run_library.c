/* Runs a model in one context on each set of inputs in the file "request", and writes the outputs
 * to "reply". A failure is the exit status, with its message in "message".
 *
 * Each set starts with a word that is not read. A value is made of 64-bit words: 0 for none;
 * EDDY_SEQUENCE, a count and the items; or EDDY_TENSOR, a type, a rank, the sizes, and then a
 * length and bytes, for the whole tensor or for each string.
 */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static FILE *request, *reply;

enum { BROKEN = 100 };

static void *read_bytes(size_t length) {
  void *bytes = malloc(length + 1);
  if (!bytes || fread(bytes, 1, length, request) != length)
    exit(BROKEN);
  return bytes;
}

static int64_t read_word(void) {
  int64_t word;
  if (fread(&word, 8, 1, request) != 1)
    exit(BROKEN);
  return word;
}

static void write_word(int64_t word) { fwrite(&word, 8, 1, reply); }

static void write_piece(const void *bytes, size_t length) {
  write_word((int64_t)length);
  fwrite(bytes, 1, length, reply);
}

static size_t count_of(const eddy_value *tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis)
    count *= tensor->dims[axis];
  return count;
}

static const eddy_string *read_strings(size_t count) {
  eddy_string *strings = calloc(count + 1, sizeof *strings);
  for (size_t index = 0; index < count; ++index) {
    strings[index].length = read_word();
    strings[index].data = read_bytes(strings[index].length);
  }
  return strings;
}

static eddy_value *read_value(void) {
  eddy_value *value = calloc(1, sizeof *value);
  value->kind = (int32_t)read_word();
  if (value->kind == EDDY_SEQUENCE) {
    value->count = read_word();
    eddy_value *items = calloc(value->count + 1, sizeof *items);
    for (size_t index = 0; index < value->count; ++index)
      items[index] = *read_value();
    value->items = items;
  } else if (value->kind == EDDY_TENSOR) {
    value->type = (int32_t)read_word();
    value->rank = (int32_t)read_word();
    value->dims = read_bytes(8 * (size_t)value->rank);
    value->data =
        value->type == EDDY_STRING ? read_strings(count_of(value)) : read_bytes(read_word());
  }
  return value->kind ? value : NULL;
}

static void write_tensor(const eddy_value *tensor) {
  static const int bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                             64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
  write_word(tensor->type);
  write_word(tensor->rank);
  fwrite(tensor->dims, 8, tensor->rank, reply);
  const eddy_string *strings = tensor->data;
  if (tensor->type != EDDY_STRING)
    write_piece(tensor->data, (count_of(tensor) * bits[tensor->type] + 7) / 8);
  else
    for (size_t index = 0; index < count_of(tensor); ++index)
      write_piece(strings[index].data, strings[index].length);
}

static void write_value(const eddy_value *value) {
  if (value->kind != EDDY_OPTIONAL)
    write_word(value->kind);
  else if (value->count == 0)
    write_word(0);
  if (value->kind == EDDY_TENSOR)
    write_tensor(value);
  if (value->kind == EDDY_SEQUENCE)
    write_word((int64_t)value->count);
  for (size_t index = 0; index < value->count; ++index)
    write_value(&value->items[index]);
}

static eddy_status run_all(model_context *context) {
  const eddy_signature *signature = model_signature();
  size_t count = signature->input_count;
  eddy_value *inputs = calloc(count + signature->output_count, sizeof *inputs);
  eddy_value *outputs = inputs + count;
  for (int64_t start; fread(&start, 8, 1, request) == 1;) {
    for (size_t index = 0; index < count; ++index)
      inputs[index] =
          signature->inputs[index].optional ? eddy_optional(read_value()) : *read_value();
    eddy_status status = model_run_values(context, inputs, count, outputs, signature->output_count);
    if (status != EDDY_OK)
      return status;
    for (size_t index = 0; index < signature->output_count; ++index)
      write_value(&outputs[index]);
  }
  return EDDY_OK;
}

int main(void) {
  request = fopen("request", "rb");
  reply = fopen("reply", "wb");
  eddy_options options = eddy_default_options();
#ifdef __thumb__
#ifdef model_arena_bytes
  options.arena_bytes = model_arena_bytes;
#else
  extern char end[], stack_top[];
  options.arena_bytes = (size_t)(stack_top - end) / 2;
#endif
  options.arena = malloc(options.arena_bytes);
#else
  options.threads = 2;
#endif
  model_context *context = NULL;
  eddy_status status = model_create(&options, &context);
  if (status == EDDY_OK)
    status = run_all(context);
  fputs(model_message(context), fopen("message", "wb"));
  model_destroy(context);
  return status;
}
