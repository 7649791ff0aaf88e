// The wording of failures on the device.
#include <stdint.h>
#include <stdio.h>

namespace {

struct Writer {
  char *next;
  char *last;

  void put(char character) {
    if (next != last)
      *next++ = character;
  }

  void put(const char *text) {
    while (*text != '\0')
      put(*text++);
  }

  void put(int64_t number) {
    if (number < 0)
      put('-');
    uint64_t magnitude = number < 0 ? -static_cast<uint64_t>(number) : number;
    uint64_t unit = 1;
    while (magnitude / unit >= 10)
      unit *= 10;
    for (; unit > 0; unit /= 10)
      put(static_cast<char>('0' + magnitude / unit % 10));
  }
};

} // namespace

[[gnu::noinline]] void vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
  Writer writer{buffer, buffer + size - 1};
  for (; *format != '\0'; ++format) {
    if (*format != '%') {
      writer.put(*format);
    } else if (*++format == 's') {
      writer.put(va_arg(arguments, const char *));
    } else if (*format == 'c') {
      writer.put(static_cast<char>(va_arg(arguments, int)));
    } else {
      writer.put(va_arg(arguments, int64_t));
      ++format;
    }
  }
  *writer.next = '\0';
}
