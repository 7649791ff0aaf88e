/* Feeds a model a map and a sequence of maps, and prints the sequences of maps that it returns. */
#include "before_maps.h"
#include "model.h"

#include <assert.h>
#include <stdio.h>

static void print_maps(const eddy_value *maps) {
  assert(maps->kind == EDDY_SEQUENCE);
  for (size_t item = 0; item < maps->count; ++item) {
    const eddy_value *keys = &maps->items[item].items[0], *values = keys + 1;
    assert(maps->items[item].kind == EDDY_MAP && keys->dims[0] == values->dims[0]);
    for (int64_t entry = 0; entry < keys->dims[0]; ++entry)
      printf("%d=%g ", (int)((const int64_t *)keys->data)[entry],
             ((const float *)values->data)[entry]);
    printf(";");
  }
  printf("\n");
}

int main(void) {
  const eddy_signature *signature = model_signature();
  assert(signature->input_count == 2 && signature->output_count == 2);
  assert(signature->inputs[0].kind == EDDY_MAP_BY_STRING);
  assert(signature->outputs[1].kind == EDDY_MAP_SEQUENCE_BY_INT64);
  assert(signature->outputs[1].type == EDDY_FLOAT32 && signature->outputs[1].position == 1);

  const int64_t two = 2;
  const eddy_string words[] = {{"b", 1}, {"a", 1}};
  const float counts[] = {3, 5};
  const eddy_value entries[] = {eddy_tensor(EDDY_STRING, 1, &two, words),
                                eddy_tensor(EDDY_FLOAT32, 1, &two, counts)};
  eddy_value features = eddy_map(entries), scores = eddy_sequence(0, NULL), echo;
  model_context *context;
  assert(model_create(NULL, &context) == EDDY_OK);
  for (int run = 0; run < 2; ++run) {
    assert(model_run(context, &features, &scores, &scores, &echo) == EDDY_OK);
    print_maps(&scores);
    print_maps(&echo);
  }
  assert(model_run(context, &scores, &scores, NULL, &echo) == EDDY_INVALID_INPUT);
  printf("%s\n", model_message(context));
  assert(model_run(context, &features, &features, NULL, &echo) == EDDY_INVALID_INPUT);
  print_maps(&echo);
  assert(model_run(context, &features, &echo, NULL, NULL) == EDDY_OK);
  model_destroy(context);
  return 0;
}
