// Encodes and decodes UTF-8.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace eddy::runtime {

inline constexpr int32_t kLastCharacter = 0x10FFFF;
inline constexpr size_t kLongestUtf8 = 4;

constexpr size_t utf8Length(int32_t character) {
  return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

/// Returns the number of bytes written.
inline size_t encodeUtf8(int32_t character, char *bytes) {
  size_t length = utf8Length(character);
  for (size_t at = length - 1; at > 0; --at, character >>= 6)
    bytes[at] = static_cast<char>(0x80 | (character & 0x3F));
  bytes[0] = static_cast<char>(length == 1 ? character : (0xF00 >> length) | character);
  return length;
}

/// The first character of a text that is not empty, or -1 if its bytes encode none.
inline int32_t decodeUtf8(const char *bytes, size_t available) {
  auto first = static_cast<uint8_t>(bytes[0]);
  if (first < 0x80)
    return first;
  size_t length = __builtin_clz(~(uint32_t{first} << 24));
  if (length < 2 || length > kLongestUtf8 || length > available)
    return -1;
  int32_t character = first & (0x7F >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((bytes[at] & 0xC0) != 0x80)
      return -1;
    character = character << 6 | (bytes[at] & 0x3F);
  }
  return utf8Length(character) == length && character <= kLastCharacter ? character : -1;
}

} // namespace eddy::runtime
