/* Both boards start from address 0, and have RAM here. They differ in the symbol `flash`. */
ENTRY(reset)

SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text flash : { *(.text*) *(.rodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  data_image = ALIGN(8);
  .data 0x60000000 : AT(data_image) { data_start = .; *(.data*) data_end = .; }
  .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) . = ALIGN(8); end = .; }
  PROVIDE(stack_top = 0x61000000);
}
