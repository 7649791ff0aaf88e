// Wording a failure, and leaving the run.
#include "runtime/Context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

namespace eddy::runtime {
namespace {

[[gnu::format(printf, 2, 0)]] void appendList(Context &context, const char *format,
                                              va_list arguments) {
  size_t used = strlen(context.message);
  vsnprintf(context.message + used, sizeof context.message - used, format, arguments);
}

bool isDigit(char character) { return character >= '0' && character <= '9'; }

} // namespace

void append(Context &context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  appendList(context, format, arguments);
  va_end(arguments);
}

void appendShape(Context &context, const int64_t *dims, int64_t rank) {
  append(context, "[");
  for (int64_t axis = 0; axis < rank; ++axis)
    append(context, "%s%ld", axis ? ", " : "", dims[axis]);
  append(context, "]");
}

void unwind(Context &context, eddy_status status) {
  context.status = status;
  _longjmp(context.failure, 1);
}

void fail(Context &context, eddy_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  appendList(context, format, arguments);
  va_end(arguments);
  unwind(context, status);
}

void eddy_rt_fail(State *state, const char *message, const int64_t *values) {
  Context &context = contextOf(state);
  for (const char *at = message; *at; ++at) {
    if (at[0] == '{' && isDigit(at[1])) {
      int64_t index = 0;
      while (isDigit(*++at))
        index = (index * 10) + (*at - '0');
      append(context, "%ld", values[index]);
      continue;
    }
    at += at[0] == '{' && at[1] == '{';
    append(context, "%c", *at);
  }
  unwind(context, EDDY_NODE_FAILED);
}

void eddy_rt_interrupt(State *state, const char *where) {
  Context &context = contextOf(state);
  if (state->iterationsLeft < 0)
    fail(context, EDDY_ITERATION_LIMIT, "%s: the run reached its limit of %lu iterations", where,
         context.options.iteration_limit);
  fail(context, EDDY_CANCELLED, "%s: the run was cancelled", where);
}

} // namespace eddy::runtime
