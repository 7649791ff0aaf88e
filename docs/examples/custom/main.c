#include "decay.h"

#include <stdio.h>

int main(void) {
  const int64_t count = 2, dims[] = {4};
  const float numbers[] = {3, 20, 1, 8};
  eddy_value trips = eddy_tensor(EDDY_INT64, 0, NULL, &count);
  eddy_value x = eddy_tensor(EDDY_FLOAT32, 1, dims, numbers), left;

  decay_context *context;
  int failed = decay_create(NULL, &context) || decay_run(context, &trips, &x, &left);
  if (failed)
    fprintf(stderr, "%s\n", decay_message(context));
  for (int64_t i = 0; !failed && i < left.dims[0]; ++i)
    printf("%g\n", ((const float *)left.data)[i]);
  decay_destroy(context);
  return failed;
}
