// As much of libc as the runtime's shared sources need on the device.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Slots and frames, which is all that control code moves, are whole and aligned words.
static inline void *memmove(void *to, const void *from, size_t bytes) {
  using Word [[gnu::may_alias]] = uint64_t;
  size_t count = bytes / sizeof(Word);
  for (size_t step = 0; step < count; ++step) {
    size_t index = to < from ? step : count - 1 - step;
    static_cast<Word *>(to)[index] = static_cast<const Word *>(from)[index];
  }
  return to;
}

static inline void *memcpy(void *to, const void *from, size_t bytes) {
  return memmove(to, from, bytes);
}

static inline void *memset(void *to, int byte, size_t bytes) {
  return __builtin_memset(to, byte, bytes);
}

static inline size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length] != '\0')
    ++length;
  return length;
}

/// The public header names it.
int strcmp(const char *left, const char *right);
