// Wording a failure.
#include "runtime/core/Core.h"

#include <string.h>

namespace eddy::runtime {
namespace {

bool isDigit(char character) { return character >= '0' && character <= '9'; }

} // namespace

[[gnu::noinline]] size_t format(char *text, size_t room, const char *pattern,
                                const Mention *mentions) {
  size_t length = 0;
  auto put = [&](char character) {
    if (length + 1 < room)
      text[length++] = character;
  };
  for (; *pattern; ++pattern) {
    if (pattern[0] != '{' || pattern[1] != '}') {
      put(*pattern);
      continue;
    }
    ++pattern;
    const Mention &mention = *mentions++;
    for (const char *at = mention.text; at && *at; ++at)
      put(*at);
    if (mention.isNegative)
      put('-');
    uint64_t unit = mention.text ? 0 : 1;
    while (unit > 0 && mention.magnitude / unit >= 10)
      unit *= 10;
    for (; unit > 0; unit /= 10)
      put(static_cast<char>('0' + mention.magnitude / unit % 10));
  }
  text[length] = '\0';
  return length;
}

void appendAll(Core &core, const char *pattern, const Mention *mentions) {
  size_t used = strlen(core.message);
  format(core.message + used, sizeof core.message - used, pattern, mentions);
}

void appendShape(Core &core, const int64_t *dims, int64_t rank) {
  append(core, "[");
  for (int64_t axis = 0; axis < rank; ++axis)
    append(core, "{}{}", axis ? ", " : "", dims[axis]);
  append(core, "]");
}

void eddy_rt_fail(State *state, const char *message, const int64_t *values) {
  Core &core = coreOf(state);
  for (const char *at = message; *at; ++at) {
    if (at[0] == '{' && isDigit(at[1])) {
      int64_t index = 0;
      while (isDigit(*++at))
        index = (index * 10) + (*at - '0');
      append(core, "{}", values[index]);
      continue;
    }
    at += at[0] == '{' && at[1] == '{';
    const char character[] = {*at, '\0'};
    append(core, character);
  }
  unwind(core, EDDY_NODE_FAILED);
}

void eddy_rt_interrupt(State *state, const char *where) {
  Core &core = coreOf(state);
  if (state->iterationsLeft < 0)
    fail(core, EDDY_ITERATION_LIMIT, "{}: the run reached its limit of {} iterations", where,
         core.options.iteration_limit);
  fail(core, EDDY_CANCELLED, "{}: the run was cancelled", where);
}

} // namespace eddy::runtime
