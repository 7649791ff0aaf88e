#include "runtime/routines/NumberText.h"

#include "runtime/core/Context.h"

#include <string.h>

namespace eddy::runtime {
namespace {

constexpr size_t kLongestNumber = 48;

size_t print(char *text, Mention mention) { return format(text, kLongestNumber, "{}", &mention); }

size_t print(char *text, int64_t number) { return print(text, Mention(number)); }

size_t print(char *text, uint64_t number) { return print(text, Mention(number)); }

size_t print(char *text, float number) { return os::printReal(text, kLongestNumber, "%f", number); }

size_t print(char *text, double number) {
  if (!__builtin_isfinite(number))
    return print(text, Mention(number > 0 ? "INF" : number < 0 ? "-INF" : "NaN"));
  return os::printReal(text, kLongestNumber, "%.8g", number);
}

bool isSpace(char character) {
  return character == ' ' || (character >= '\t' && character <= '\r');
}

template <typename Number>
void formatAll(Context &context, const Number *numbers, int64_t count, int64_t *strings) {
  for (int64_t index = 0; index < count; ++index) {
    size_t length = print(roomForString(context, kLongestNumber), numbers[index]);
    // Small C libraries leave that out unless they are linked with it.
    if (length == 0)
      fail(context, EDDY_SYSTEM_ERROR, "this program's snprintf cannot print floats");
    strings[index] = internWritten(context, length);
  }
}

// These read a string that ends at a zero byte, and say whether the number reaches `end`.

bool scan(const char *text, const char *end, double &number) {
  char *stop = nullptr;
  number = os::scanReal(text, &stop);
  return stop == end;
}

/// Takes what fits an int64 or a uint64, and drops a fraction.
bool scan(const char *text, const char *end, int64_t &number) {
  const char *at = text;
  while (isSpace(*at))
    ++at;
  bool isNegative = *at == '-', overflows = false;
  const char *digits = at += isNegative || *at == '+';
  uint64_t magnitude = 0;
  for (; *at >= '0' && *at <= '9'; ++at)
    overflows |= __builtin_mul_overflow(magnitude, 10, &magnitude) ||
                 __builtin_add_overflow(magnitude, *at - '0', &magnitude);
  number = static_cast<int64_t>(isNegative ? -magnitude : magnitude);
  if (at == end && at > digits)
    return !overflows && (!isNegative || magnitude <= uint64_t{1} << 63);
  double real = 0;
  if (!scan(text, end, real) || !(real > -0x1p63 && real < 0x1p63))
    return false;
  number = static_cast<int64_t>(real);
  return true;
}

template <typename Number>
void parse(Context &context, const int64_t *strings, int64_t count, Number *numbers,
           int64_t *failures) {
  for (int64_t index = 0; index < count; ++index) {
    auto [data, length] = stringOf(context, strings[index]);
    while (length > 0 && isSpace(data[length - 1]))
      --length;
    char *text = roomForString(context, length + 1);
    memcpy(text, data, length);
    text[length] = '\0';
    failures[index] = scan(text, text + length, numbers[index]) && length > 0 ? -1 : index;
  }
}

} // namespace

void eddy_rt_format_double(State *state, const double *numbers, int64_t count, int64_t *strings) {
  formatAll(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_int64(State *state, const int64_t *numbers, int64_t count, int64_t *strings) {
  formatAll(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_uint64(State *state, const uint64_t *numbers, int64_t count, int64_t *strings) {
  formatAll(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_decimals(State *state, const float *numbers, int64_t count, int64_t *strings) {
  formatAll(contextOf(state), numbers, count, strings);
}

void eddy_rt_parse_double(State *state, const int64_t *strings, int64_t count, double *numbers,
                          int64_t *failures) {
  parse(contextOf(state), strings, count, numbers, failures);
}

void eddy_rt_parse_int64(State *state, const int64_t *strings, int64_t count, int64_t *numbers,
                         int64_t *failures) {
  parse(contextOf(state), strings, count, numbers, failures);
}

} // namespace eddy::runtime
