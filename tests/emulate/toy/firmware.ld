ENTRY(main)
MEMORY
{
  FLASH (rx) : ORIGIN = 0x42000000, LENGTH = 256K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
SECTIONS
{
  .text : { *(.literal .literal.* .text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata*) } > FLASH
  .init_array : { __init_array_start = .; KEEP(*(.init_array .ctors)) __init_array_end = .; } > FLASH
  .data : { *(.data .data.*) __global_pointer$ = .; *(.sdata*) } > RAM AT > FLASH
  .bss : { *(.sbss* .bss .bss.*) } > RAM
  .stack (NOLOAD) : { . += 1024; } > RAM
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
