/* Runs Silero VAD on the host's file "audio", of floats at 16 kHz. For every 32 ms it prints the
 * probability of speech and the processor's ticks. At the end it prints the stack that it took. */
#include "vad.h"

#include <stdio.h>

enum { CHUNK = 512, OVERLAP = 64, UNTOUCHED = 0x5a };

static char arena[vad_arena_bytes];
static float window[OVERLAP + CHUNK];

/* SysTick, which counts down through 24 bits. */
static volatile struct {
  uint32_t control, reload, now;
} *const timer = (void *)0xe000e010;

static int detect_speech(vad_context *context, FILE *file) {
  static const int64_t dims[] = {1, OVERLAP + CHUNK};
  const eddy_value audio = eddy_tensor(EDDY_FLOAT32, 2, dims, window);
  while (fread(window + OVERLAP, sizeof *window, CHUNK, file) == CHUNK) {
    eddy_value probability;
    uint32_t start = timer->now;
    if (vad_run(context, &audio, &probability) != EDDY_OK)
      return 1;
    unsigned long ticks = (start - timer->now) & timer->reload;
    printf("%.6f %lu\n", *(const float *)probability.data, ticks);
    memcpy(window, window + CHUNK, OVERLAP * sizeof *window);
  }
  return 0;
}

int main(void) {
  extern char stack_top[];
  char *lowest = stack_top - 2 * vad_stack_bytes;
  memset(lowest, UNTOUCHED, 2 * vad_stack_bytes - 1024);
  timer->reload = 0xffffff;
  timer->control = 5;

  eddy_options options = eddy_default_options();
  options.arena = arena;
  options.arena_bytes = sizeof arena;
  vad_context *context;
  FILE *file = fopen("audio", "rb");
  if (vad_create(&options, &context) != EDDY_OK || !file || detect_speech(context, file)) {
    fprintf(stderr, "%s\n", file ? vad_message(context) : "cannot open the audio");
    return 1;
  }
  while (*lowest == UNTOUCHED)
    ++lowest;
  printf("stack %d\n", (int)(stack_top - lowest));
  return 0;
}
