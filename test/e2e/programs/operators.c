/* Custom operators that show what they are given, and some that misbehave. */
#include "runtime/eddy.h"

#include <stdio.h>

static int64_t count_of(const int64_t *dims, int32_t rank) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < rank; ++axis)
    count *= dims[axis];
  return count;
}

static void print_value(FILE *out, const eddy_value *value) {
  if (value->kind != EDDY_TENSOR) {
    fprintf(out, " none");
    return;
  }
  fprintf(out, " %d/%d", value->type, value->rank);
  for (int64_t i = 0; i < count_of(value->dims, value->rank); ++i) {
    const eddy_string *strings = value->data;
    if (value->type == EDDY_FLOAT32)
      fprintf(out, ",%g", ((const float *)value->data)[i]);
    else if (value->type == EDDY_INT64)
      fprintf(out, ",%lld", (long long)((const int64_t *)value->data)[i]);
    else
      fprintf(out, ",%.*s", (int)strings[i].length, strings[i].data);
  }
}

/* Gives a description of the call, and a true that is not 1. */
eddy_status echo(const eddy_call *call) {
  static char text[1000];
  FILE *out = fmemopen(text, sizeof text, "w");
  for (size_t i = 0; i < call->input_count; ++i)
    print_value(out, &call->inputs[i]);
  for (size_t i = 0; i < call->attribute_count; ++i) {
    fprintf(out, " %s", call->attributes[i].name);
    print_value(out, &call->attributes[i].value);
  }
  fclose(out);
  fflush(stderr); /* One of the C library's variables, which must link too. */
  eddy_string *description = call->outputs[0].data;
  description->data = text;
  description->length = strlen(text);
  *(uint8_t *)call->outputs[1].data = 2;
  return EDDY_OK;
}

/* Numbers the elements of outputs of any shape. The last input gives the open sizes, and a 99 there
 * changes a fixed one. */
eddy_status number_shapes(const eddy_call *call) {
  const int64_t *sizes = call->inputs[call->input_count - 1].data;
  for (const eddy_output *out = call->outputs; out < call->outputs + call->output_count; ++out)
    for (int32_t axis = 0; axis < out->rank; ++axis)
      if (out->dims[axis] == -1 || *sizes == 99)
        out->dims[axis] = *sizes;
  return EDDY_OK;
}

eddy_status number(const eddy_call *call) {
  for (const eddy_output *out = call->outputs; out < call->outputs + call->output_count; ++out)
    for (int64_t i = 0; i < count_of(out->dims, out->rank); ++i)
      ((float *)out->data)[i] = (float)i;
  return EDDY_OK;
}

/* Counts its calls in the context's data, and fails without a message if there is none. */
eddy_status tally(const eddy_call *call) {
  if (!call->operator_data)
    return 42;
  ++*(int64_t *)call->operator_data;
  return number(call);
}
