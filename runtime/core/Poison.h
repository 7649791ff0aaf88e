// Tells AddressSanitizer which bytes of the pool are in use. Other builds do nothing here.
#pragma once

#include <stdint.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace eddy::runtime {

#if __has_feature(address_sanitizer)
inline void poison(const void *start, int64_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void unpoison(const void *start, int64_t bytes) {
  __asan_unpoison_memory_region(start, bytes);
}
inline bool isPoisoned(const void *address) { return __asan_address_is_poisoned(address) != 0; }
#else
inline void poison(const void *, int64_t) {}
inline void unpoison(const void *, int64_t) {}
inline bool isPoisoned(const void *) { return false; }
#endif

/// Under AddressSanitizer, each tensor of the arena has this many bytes to itself on either side.
inline constexpr int64_t kFenceBytes = 64;

} // namespace eddy::runtime
