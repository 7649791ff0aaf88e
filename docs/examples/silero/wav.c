#include "wav.h"

#include <errno.h>
#include <string.h>

enum { FORMAT_PCM = 1, FORMAT_FLOAT = 3, FORMAT_EXTENSIBLE = 0xFFFE };
enum { PLAIN_FORMAT_BYTES = 16, EXTENSIBLE_FORMAT_BYTES = 40 };

/* Programs that write to a pipe cannot know the size, and put zero or at least this much. */
static const uint32_t UNKNOWN_SIZE = 0x7FFF0000;

static uint64_t little_endian(const unsigned char *bytes, uint32_t count) {
  uint64_t value = 0;
  while (count--)
    value = value << 8 | bytes[count];
  return value;
}

static bool fail(wav_reader *wav, const char *error) {
  wav->error = ferror(wav->file) ? strerror(errno) : error;
  return false;
}

static bool read_header(wav_reader *wav, unsigned char *bytes, size_t count) {
  return fread(bytes, 1, count, wav->file) == count || fail(wav, "the file ends before any audio");
}

/* A pipe cannot seek. */
static bool skip(wav_reader *wav, uint64_t count) {
  unsigned char byte;
  while (count && read_header(wav, &byte, 1))
    --count;
  return count == 0;
}

static bool read_format(wav_reader *wav, uint64_t size) {
  unsigned char format[EXTENSIBLE_FORMAT_BYTES] = {0};
  size_t used = size < sizeof format ? size : sizeof format;
  if (size < PLAIN_FORMAT_BYTES)
    return fail(wav, "the format chunk is too short");
  if (!read_header(wav, format, used) || !skip(wav, size - used))
    return false;

  uint64_t encoding = little_endian(format, 2);
  if (encoding == FORMAT_EXTENSIBLE)
    encoding = little_endian(format + 24, 2);
  if (encoding != FORMAT_PCM && encoding != FORMAT_FLOAT)
    return fail(wav, "the audio is compressed; save it as PCM");
  wav->is_float = encoding == FORMAT_FLOAT;
  wav->channels = little_endian(format + 2, 2);
  wav->rate = little_endian(format + 4, 4);
  if (wav->channels == 0)
    return fail(wav, "the audio has no channels");

  /* Samples sit in the high bits of their slots, so only the size of a slot matters. */
  uint32_t bytes = wav->sample_bytes = little_endian(format + 12, 2) / wav->channels;
  bool known = wav->is_float ? bytes == 4 || bytes == 8 : bytes >= 1 && bytes <= 4;
  return known || fail(wav, "samples must be integers of 8 to 32 bits, or floats of 32 or 64");
}

static bool find_samples(wav_reader *wav) {
  unsigned char riff[12] = {0}, chunk[8];
  if (fread(riff, 1, sizeof riff, wav->file) == 0)
    return fail(wav, "the file is empty");
  if (memcmp(riff, "RIFF", 4) != 0 || memcmp(riff + 8, "WAVE", 4) != 0)
    return fail(wav, "this is not a RIFF WAV file");

  uint64_t file_size = 8 + little_endian(riff + 4, 4), position = sizeof riff;
  while (read_header(wav, chunk, sizeof chunk)) {
    uint64_t size = little_endian(chunk + 4, 4), padded = size + size % 2;
    position += sizeof chunk;
    if (memcmp(chunk, "data", 4) == 0) {
      if (wav->channels == 0)
        return fail(wav, "there is no format chunk before the audio");
      bool more_chunks_follow = position < file_size && file_size < UNKNOWN_SIZE;
      wav->is_streamed = size >= UNKNOWN_SIZE || (size == 0 && !more_chunks_follow);
      wav->frames_left = size / wav->sample_bytes / wav->channels;
      return true;
    }
    if (!(memcmp(chunk, "fmt ", 4) == 0 ? read_format(wav, padded) : skip(wav, padded)))
      return false;
    position += padded;
  }
  return false;
}

wav_reader wav_open(FILE *file) {
  wav_reader wav = {.file = file};
  find_samples(&wav);
  return wav;
}

static double decode(const wav_reader *wav, const unsigned char *bytes) {
  uint64_t bits = little_endian(bytes, wav->sample_bytes);
  if (wav->is_float) {
    union {
      uint32_t bits;
      float value;
    } narrow = {(uint32_t)bits};
    union {
      uint64_t bits;
      double value;
    } wide = {bits};
    return wav->sample_bytes == 4 ? narrow.value : wide.value;
  }
  /* Only 8-bit samples are unsigned. Flipping the sign bit makes the others so. */
  uint64_t half = (uint64_t)1 << (8 * wav->sample_bytes - 1);
  return (double)(wav->sample_bytes == 1 ? bits : bits ^ half) / (double)half - 1;
}

static bool read_frame(wav_reader *wav, float *sample) {
  double sum = 0;
  for (uint32_t channel = 0; channel < wav->channels; ++channel) {
    unsigned char bytes[8];
    if (fread(bytes, wav->sample_bytes, 1, wav->file) != 1)
      return fail(wav, wav->is_streamed ? NULL : "the file is cut short");
    sum += decode(wav, bytes);
  }
  *sample = (float)(sum / wav->channels);
  return true;
}

size_t wav_read(wav_reader *wav, float *samples, size_t count) {
  size_t done = 0;
  while (done < count && (wav->is_streamed || wav->frames_left > 0) &&
         read_frame(wav, &samples[done])) {
    ++done;
    --wav->frames_left;
  }
  return done;
}
