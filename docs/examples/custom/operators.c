#include <eddy.h>
#include <stdio.h>

/* Both operators take a vector of floats and one float attribute. Returns that, or null. */
static const float *parameter(const eddy_call *call, const char *name) {
  const eddy_value *value = eddy_find_attribute(call, name);
  if (call->input_count == 1 && call->inputs[0].type == EDDY_FLOAT32 && call->inputs[0].rank == 1 &&
      value && value->type == EDDY_FLOAT32 && value->rank == 0)
    return (const float *)value->data;
  snprintf(call->message, call->message_size, "it takes a float vector and a float '%s'", name);
  return NULL;
}

eddy_status scale(const eddy_call *call) {
  const float *factor = parameter(call, "factor");
  if (!factor)
    return EDDY_NODE_FAILED;
  const float *x = call->inputs[0].data;
  float *y = call->outputs[0].data;
  for (int64_t i = 0; i < call->inputs[0].dims[0]; ++i)
    y[i] = x[i] * *factor;
  return EDDY_OK;
}

eddy_status keep_above_shapes(const eddy_call *call) {
  const float *threshold = parameter(call, "threshold");
  if (!threshold)
    return EDDY_NODE_FAILED;
  const float *x = call->inputs[0].data;
  int64_t kept = 0;
  for (int64_t i = 0; i < call->inputs[0].dims[0]; ++i)
    kept += x[i] > *threshold;
  call->outputs[0].dims[0] = kept;
  return EDDY_OK;
}

eddy_status keep_above(const eddy_call *call) {
  const float *threshold = parameter(call, "threshold");
  const float *x = call->inputs[0].data;
  float *y = call->outputs[0].data;
  for (int64_t i = 0; i < call->inputs[0].dims[0]; ++i)
    if (x[i] > *threshold)
      *y++ = x[i];
  return EDDY_OK;
}
