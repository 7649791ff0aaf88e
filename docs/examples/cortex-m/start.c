/* Starts a program on one of Arm's MPS boards in QEMU. Its files and its exit status are the
 * host's, through semihosting. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern char data_start[], data_end[], data_image[], bss_start[], end[], stack_top[];
void initialise_monitor_handles(void);
int main(void);

enum { FAULTED = 101 };

void reset(void) {
  /* The floating-point unit, and with it Helium, starts switched off. */
  *(volatile uint32_t *)0xe000ed88 |= 0xfU << 20;
  __asm__ volatile("dsb\nisb");
  memcpy(data_start, data_image, data_end - data_start);
  memset(bss_start, 0, end - bss_start);
  initialise_monitor_handles();
  exit(main());
}

static void fault(void) { _Exit(FAULTED); }

__attribute__((used, section(".vectors"))) static const struct {
  void *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
