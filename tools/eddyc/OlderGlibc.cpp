// libstdc++ refers to this one function of glibc 2.36. With its own, the program runs on 2.34.

#include <cstdint>
#include <cstdlib>
#include <unistd.h>

extern "C" uint32_t arc4random() noexcept {
  uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0)
    std::abort();
  return number;
}
