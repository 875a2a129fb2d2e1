/* The variables, then GAP bytes that nothing uses, then the main stack of STACK bytes. */
ENTRY(Reset)
MEMORY
{
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
SECTIONS
{
  .text : { KEEP(*(.vectors)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH
  .init_array : { __init_array_start = .; KEEP(*(.init_array)) __init_array_end = .; } > FLASH
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  data_copy = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss .bss.*) KEEP(*(.last_variable)) bss_end = .; } > RAM
  .stack (NOLOAD) : { . += GAP; KEEP(*(.reservation)) stack_bottom = .; . += STACK; stack_top = .; } > RAM
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
