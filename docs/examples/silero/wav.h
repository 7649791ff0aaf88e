/* Reads a WAV file or stream front to back, as mono samples in [-1, 1]. */
#ifndef WAV_H
#define WAV_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  FILE *file;
  uint32_t rate;
  uint32_t channels;
  uint32_t sample_bytes;
  bool is_float;
  bool is_streamed;     /* the header has no true size, so the samples run to the end */
  uint32_t frames_left; /* unless is_streamed */
  const char *error;    /* null until something is wrong with the file */
} wav_reader;

/* Reads up to the first sample. The caller still owns the file. */
wav_reader wav_open(FILE *file);

/* Returns how many samples it read, which is less than count only at the end or on an error. */
size_t wav_read(wav_reader *wav, float *samples, size_t count);

#endif
