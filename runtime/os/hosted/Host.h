// The threads and files of an operating system, on which this folder builds.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace eddy::runtime::os {

/// The system's number for a failure, or zero.
using ErrorNumber = int;

struct ErrorText {
  explicit ErrorText(ErrorNumber error);
  char text[256];
};

struct Thread {
  void (*body)(Thread &thread);
  void *handle;
};

/// Gives it room for `stackBytes` of frames.
ErrorNumber start(Thread &thread, size_t stackBytes);
void join(Thread &thread);
/// Sleeps if `word` has this value. It may wake for no reason.
void sleepIf(int32_t &word, int32_t value);
void wake(int32_t &word);
void yield();

/// Paths are in UTF-8 where the system has an encoding for them.
inline constexpr size_t kLongestPath = 4096;

/// The file of the library or program that `address` lies in. Empty if it cannot be told.
void findModule(const void *address, char (&path)[kLongestPath]);
/// Where the last name in `path` starts.
char *baseName(char *path);

struct Mapping {
  /// Null for an empty file.
  const char *data;
  uint64_t bytes;
  ErrorNumber error;
  /// Tells whether the error is the file's or the system's.
  bool wasOpened;
};

Mapping mapFile(const char *path);
void unmap(const char *data, uint64_t bytes);

} // namespace eddy::runtime::os
