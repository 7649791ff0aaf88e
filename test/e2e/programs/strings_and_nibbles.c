/* Passes strings and 4-bit integers in and out of a model that doubles each string and reverses the
 * integers. Then fails each allocation of a run in turn.
 */
#include "model.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long allocations_left = LONG_MAX, held_bytes;

void *aligned_alloc(size_t alignment, size_t bytes);

static void *allocate(void *user, size_t bytes, size_t alignment) {
  if (allocations_left-- <= 0)
    return NULL;
  held_bytes += (long)bytes;
  return aligned_alloc(alignment, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
  held_bytes -= (long)bytes;
  free(memory);
}

static void show(const eddy_value *strings, const eddy_value *nibbles) {
  const eddy_string *string = strings->data;
  for (int64_t k = 0; k < strings->dims[0]; ++k)
    printf("'%.*s' ", (int)string[k].length, string[k].data);
  const unsigned char *bytes = nibbles->data;
  printf("%02x %02x\n", bytes[0], bytes[1]);
}

int main(void) {
  eddy_options options = eddy_default_options();
  options.allocator = (eddy_allocator){allocate, release, NULL};
  model_context *context;
  if (model_create(&options, &context) != EDDY_OK)
    return 1;

  /* No terminators, no alignment, and a last nibble that belongs to no element. */
  char text[] = "abcde", unaligned[1 + 3 * sizeof(eddy_string)];
  eddy_string given[] = {{text, 2}, {NULL, 0}, {text + 2, 1}};
  const unsigned char packed[] = {0x81, 0xF7};
  const int64_t three = 3;
  const eddy_value strings =
      eddy_tensor(EDDY_STRING, 1, &three, memcpy(unaligned + 1, given, sizeof given));
  const eddy_value nibbles = eddy_tensor(EDDY_INT4, 1, &three, packed);
  eddy_value doubled, reversed;

  long failures = 0;
  for (long allowed = 0;; ++allowed) {
    allocations_left = allowed;
    eddy_status status = model_run(context, &strings, &nibbles, &doubled, &reversed);
    if (status == EDDY_OK)
      break;
    failures += status == EDDY_OUT_OF_MEMORY;
  }
  allocations_left = LONG_MAX;
  printf("%s\n", failures > 3 ? "recovered" : "too few failures");

  memset(text, '?', sizeof text);
  show(&doubled, &reversed);
  if (model_run(context, &doubled, &reversed, &doubled, &reversed) != EDDY_OK)
    return 1;
  given[1].length = 1;
  const eddy_value broken = eddy_tensor(EDDY_STRING, 1, &three, given);
  eddy_status status = model_run(context, &broken, &nibbles, &doubled, &reversed);
  printf("status %d: %s\n", (int)status, model_message(context));
  show(&doubled, &reversed);

  model_destroy(context);
  printf("%ld bytes held\n", held_bytes);
  return 0;
}
