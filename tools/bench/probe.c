// Measures what one core can do. With no argument it prints fp32 operations a second; with a
// number of bytes, how many of them it reads in a second.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

// Enough independent sums to hide the latency of a multiply-add, and a few streams through memory,
// which fetch more than one does.
enum { kSums = 12, kTrips = 1 << 18, kStreams = 4, kBytesPerTrial = 16 << 20 };
static const double kSeconds = 0.1;

static volatile float unknown = 0.5f;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void keep(const Vector *sums, int count) {
  for (int sum = 0; sum < count; ++sum)
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(float); ++lane)
      unknown += 0 * sums[sum][lane];
}

static double multiplyAndAdd(void) {
  Vector sums[kSums], factor = (Vector){0} + unknown;
  for (int sum = 0; sum < kSums; ++sum)
    sums[sum] = factor + unknown;
  for (int trip = 0; trip < kTrips; ++trip)
    for (int sum = 0; sum < kSums; ++sum)
      sums[sum] = sums[sum] * factor + factor;
  keep(sums, kSums);
  return 2.0 * kTrips * kSums * VECTOR_BYTES / sizeof(float);
}

static double readAll(const Vector *memory, size_t length) {
  Vector sums[2 * kStreams] = {0};
  double bytes = 0;
  for (; bytes < kBytesPerTrial; bytes += kStreams * length * VECTOR_BYTES)
    for (size_t at = 0; at < length; at += 2)
      for (int sum = 0; sum < 2 * kStreams; ++sum)
        sums[sum] += memory[sum / 2 * length + at + sum % 2];
  keep(sums, 2 * kStreams);
  return bytes;
}

int main(int count, char **arguments) {
  size_t length = count > 1 ? 2 * (atoll(arguments[1]) / (2 * kStreams * VECTOR_BYTES) + 1) : 0;
  Vector *memory = aligned_alloc(VECTOR_BYTES, kStreams * length * VECTOR_BYTES);
  memset(memory, 0x3c, kStreams * length * VECTOR_BYTES);
  double best = 0;
  for (double end = now() + kSeconds, start; (start = now()) < end;) {
    double rate = length ? readAll(memory, length) : multiplyAndAdd();
    rate /= now() - start;
    best = rate > best ? rate : best;
  }
  printf("%.0f\n", best);
  free(memory);
  return 0;
}
