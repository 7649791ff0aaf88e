// All that the core and the routines ask of a system. Each folder here is one answer, or a part
// that several share.
#pragma once

#include "runtime/eddy.h"

namespace eddy::runtime {

struct Context;
struct Variant;

namespace os {

class ThreadPool;

/// Calls `body`, and returns false if that calls `abandon` with what `*landing` was set to.
bool attempt(void **landing, void (*body)(void *), void *argument);
[[noreturn]] void abandon(void *landing);

/// Without functions if there is no heap.
extern const eddy_allocator kHeap; // NOLINT(bugprone-dynamic-static-initializers): a constant

/// Differs in a process that was forked.
int64_t processId();

/// `snprintf` of one number and `strtod`, with a point whatever the program's locale.
int printReal(char *text, size_t room, const char *pattern, double number);
double scanReal(const char *text, char **end);

// These three may fail the context.

/// The best that this processor can run.
const Variant &chooseVariant(Context &context);
/// Also defines how `eddy_rt_parallel` uses them.
void startThreads(Context &context);
/// Sets `weights`. The threads must have been started.
void openWeightFile(Context &context);

/// These two also follow a failure, or no start at all.
void stopThreads(Context &context);
void closeWeightFile(Context &context);

} // namespace os
} // namespace eddy::runtime
