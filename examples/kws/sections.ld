/* Where everything goes. A script before this one names the regions CODE and VARIABLES. */

ENTRY(Reset_Handler)

SECTIONS
{
  .vectors : { KEEP(*(.vectors)) } > CODE
  .text : { *(.text .text.*) } > CODE
  .rodata : { *(.rodata .rodata.*) } > CODE
  .ARM.extab : { *(.ARM.extab .ARM.extab.*) } > CODE
  .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > CODE

  .init_array : ALIGN(4)
  {
    constructors_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    constructors_end = .;
  } > CODE

  /* Lowest in SRAM, so that an overflow does not run into the variables. */
  .stack (NOLOAD) : ALIGN(8)
  {
    . += 4K;
    stack_top = .;
  } > VARIABLES

  .data : ALIGN(4)
  {
    data_start = .;
    *(.data .data.*)
    . = ALIGN(4);
    data_end = .;
  } > VARIABLES AT > CODE
  data_image = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4)
  {
    bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(4);
    bss_end = .;
  } > VARIABLES AT > VARIABLES
}
