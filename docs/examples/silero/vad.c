/* Streams a WAV file through Silero VAD. For every 32 ms it prints the time in seconds and the
 * probability that someone is speaking.
 *
 *   eddyc compile silero_vad.onnx --name silero -o silero.so \
 *       --state stateN=state --shape state=2x1x128
 *   cc -std=c99 -I. vad.c wav.c ./silero.so -o vad
 *   ./vad speech.wav
 */
#include "silero.h"
#include "wav.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* In samples at 16 kHz; half as many at 8 kHz. Each call also sees the end of the last chunk. */
enum { CHUNK = 512, OVERLAP = 64 };

/* Returns what went wrong, or null. */
static const char *detect_speech(silero_context *context, wav_reader *wav) {
  const int64_t rate = wav->rate;
  const size_t chunk = CHUNK * rate / 16000, overlap = OVERLAP * rate / 16000;
  float window[OVERLAP + CHUNK] = {0};
  const int64_t window_dims[] = {1, (int64_t)(overlap + chunk)};
  const eddy_value audio = eddy_tensor(EDDY_FLOAT32, 2, window_dims, window);
  const eddy_value sample_rate = eddy_tensor(EDDY_INT64, 0, NULL, &rate);

  size_t count;
  for (size_t start = 0; (count = wav_read(wav, window + overlap, chunk)) > 0; start += chunk) {
    memset(window + overlap + count, 0, (chunk - count) * sizeof(float));

    eddy_value probability;
    if (silero_run(context, &audio, &sample_rate, &probability) != EDDY_OK)
      return silero_message(context);
    printf("%.3f %.6f\n", (double)start / (double)rate, *(const float *)probability.data);
    memcpy(window, window + chunk, overlap * sizeof(float));
  }
  return wav->error;
}

static int report(const char *subject, const char *error) {
  if (error)
    fprintf(stderr, "vad: %s: %s\n", subject, error);
  return error != NULL;
}

static int process(const char *path, FILE *file) {
  wav_reader wav = wav_open(file);
  if (wav.error)
    return report(path, wav.error);
  if (wav.rate != 8000 && wav.rate != 16000) {
    fprintf(stderr, "vad: %s: the sample rate is %lu Hz; the model takes 8000 or 16000\n", path,
            (unsigned long)wav.rate);
    return 1;
  }

  silero_context *context;
  int status = silero_create(NULL, &context) == EDDY_OK
                   ? report(path, detect_speech(context, &wav))
                   : report("cannot start the model", silero_message(context));
  silero_destroy(context);
  return status;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: vad FILE.wav    (- reads standard input)\n", stderr);
    return 2;
  }
  FILE *file = strcmp(argv[1], "-") == 0 ? stdin : fopen(argv[1], "rb");
  if (!file)
    return report(argv[1], strerror(errno));
  int status = process(argv[1], file);
  fclose(file);
  return status;
}
