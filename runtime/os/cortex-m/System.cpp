// A Cortex-M processor with a floating-point unit, and no operating system.
#include "runtime/os/System.h"

namespace eddy::runtime::os {

// Not `setjmp`: in some C libraries for these processors it loses the floating-point registers. The
// landing is the stack pointer, above which lie the registers that a callee must keep.

[[gnu::naked]] bool attempt(void **, void (*)(void *), void *) {
  __asm__("push {r3-r11, lr}\n"
          "vpush {s16-s31}\n"
          "mov r3, sp\n"
          "str r3, [r0]\n"
          "mov r0, r2\n"
          "blx r1\n"
          "movs r0, #1\n"
          "vpop {s16-s31}\n"
          "pop {r3-r11, pc}");
}

[[gnu::naked]] void abandon(void *) {
  __asm__("mov sp, r0\n"
          "movs r0, #0\n"
          "vpop {s16-s31}\n"
          "pop {r3-r11, pc}");
}

const eddy_allocator kHeap = {};

} // namespace eddy::runtime::os
