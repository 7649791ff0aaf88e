#include "runtime/routines/NumberText.h"

#include "runtime/core/Context.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace eddy::runtime {
namespace {

constexpr size_t kLongestNumber = 48;

/// The C library has this one built in, so it is neither allocated nor freed.
locale_t plainLocale() { return newlocale(LC_ALL_MASK, "C", nullptr); }

int print(char *text, int64_t number) { return snprintf(text, kLongestNumber, "%ld", number); }

int print(char *text, uint64_t number) { return snprintf(text, kLongestNumber, "%lu", number); }

int printReal(char *text, double number, bool hasDecimals) {
  locale_t previous = uselocale(plainLocale());
  int length = snprintf(text, kLongestNumber, hasDecimals ? "%f" : "%.8g", number);
  uselocale(previous);
  return length;
}

int print(char *text, float number) { return printReal(text, number, true); }

int print(char *text, double number) {
  if (!__builtin_isfinite(number))
    return snprintf(text, kLongestNumber, "%s", number > 0 ? "INF" : number < 0 ? "-INF" : "NaN");
  return printReal(text, number, false);
}

template <typename Number>
void format(Context &context, const Number *numbers, int64_t count, int64_t *strings) {
  for (int64_t index = 0; index < count; ++index)
    strings[index] =
        internWritten(context, print(roomForString(context, kLongestNumber), numbers[index]));
}

// These read a string that ends at a zero byte, and say whether the number reaches `end`.

bool scan(const char *text, const char *end, double &number) {
  char *stop = nullptr;
  number = strtod_l(text, &stop, plainLocale());
  return stop == end;
}

/// Takes what fits an int64 or a uint64, and drops a fraction.
bool scan(const char *text, const char *end, int64_t &number) {
  char *stop = nullptr;
  errno = 0;
  number = strchr(text, '-') ? strtoll(text, &stop, 10)
                             : static_cast<int64_t>(strtoull(text, &stop, 10));
  if (stop == end)
    return errno == 0;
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
    while (length > 0 && isspace_l(static_cast<uint8_t>(data[length - 1]), plainLocale()))
      --length;
    char *text = roomForString(context, length + 1);
    memcpy(text, data, length);
    text[length] = '\0';
    failures[index] = scan(text, text + length, numbers[index]) && length > 0 ? -1 : index;
  }
}

} // namespace

void eddy_rt_format_double(State *state, const double *numbers, int64_t count, int64_t *strings) {
  format(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_int64(State *state, const int64_t *numbers, int64_t count, int64_t *strings) {
  format(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_uint64(State *state, const uint64_t *numbers, int64_t count, int64_t *strings) {
  format(contextOf(state), numbers, count, strings);
}

void eddy_rt_format_decimals(State *state, const float *numbers, int64_t count, int64_t *strings) {
  format(contextOf(state), numbers, count, strings);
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
