/* Feeds one model's output to another. */
#include "scale.h"
#include "score.h"

#include <stdio.h>

int main(void) {
  const float numbers[] = {1, 2, 3};
  const int64_t dims[] = {3};
  eddy_value x = eddy_tensor(EDDY_FLOAT32, 1, dims, numbers), scaled, total;

  scale_context *scale = NULL;
  score_context *score = NULL;
  int failed = scale_create(NULL, &scale) || scale_run(scale, &x, &scaled);
  if (failed)
    fprintf(stderr, "%s\n", scale_message(scale));
  else if ((failed = score_create(NULL, &score) || score_run(score, &scaled, &total)))
    fprintf(stderr, "%s\n", score_message(score));
  else
    printf("%g\n", *(const float *)total.data);
  score_destroy(score);
  scale_destroy(scale);
  return failed;
}
