// Wording a failure.
#include "runtime/core/Core.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

namespace eddy::runtime {
namespace {

[[gnu::format(printf, 2, 0)]] void appendList(Core &core, const char *format, va_list arguments) {
  size_t used = strlen(core.message);
  vsnprintf(core.message + used, sizeof core.message - used, format, arguments);
}

bool isDigit(char character) { return character >= '0' && character <= '9'; }

} // namespace

void append(Core &core, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  appendList(core, format, arguments);
  va_end(arguments);
}

void appendShape(Core &core, const int64_t *dims, int64_t rank) {
  append(core, "[");
  for (int64_t axis = 0; axis < rank; ++axis)
    append(core, "%s%ld", axis ? ", " : "", dims[axis]);
  append(core, "]");
}

void fail(Core &core, eddy_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  appendList(core, format, arguments);
  va_end(arguments);
  unwind(core, status);
}

void eddy_rt_fail(State *state, const char *message, const int64_t *values) {
  Core &core = coreOf(state);
  for (const char *at = message; *at; ++at) {
    if (at[0] == '{' && isDigit(at[1])) {
      int64_t index = 0;
      while (isDigit(*++at))
        index = (index * 10) + (*at - '0');
      append(core, "%ld", values[index]);
      continue;
    }
    at += at[0] == '{' && at[1] == '{';
    append(core, "%c", *at);
  }
  unwind(core, EDDY_NODE_FAILED);
}

void eddy_rt_interrupt(State *state, const char *where) {
  Core &core = coreOf(state);
  if (state->iterationsLeft < 0)
    fail(core, EDDY_ITERATION_LIMIT, "%s: the run reached its limit of %lu iterations", where,
         core.options.iteration_limit);
  fail(core, EDDY_CANCELLED, "%s: the run was cancelled", where);
}

} // namespace eddy::runtime
