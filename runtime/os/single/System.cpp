// What systems with one thread, no files and one kind of processor have in common.
#include "runtime/core/Context.h"

#include <stdio.h>
#include <stdlib.h>

namespace eddy::runtime::os {

int64_t processId() { return 0; }

int printReal(char *text, size_t room, const char *pattern, double number) {
  return snprintf(text, room, pattern, number);
}

double scanReal(const char *text, char **end) { return strtod(text, end); }

const Variant &chooseVariant(Context &context) { return *context.model->variants; }

void startThreads(Context &context) {
  fail(context, EDDY_INVALID_ARGUMENT, "threads is {}, but this target has only one",
       context.threads);
}

void openWeightFile(Context &context) {
  fail(context, EDDY_INVALID_WEIGHTS, "this target has no files");
}

void stopThreads(Context &) {}

void closeWeightFile(Context &) {}

extern "C" void eddy_rt_parallel(State *, Task task, void *arguments) { task(arguments, 0, 1); }

} // namespace eddy::runtime::os
