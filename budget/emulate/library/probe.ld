/* The probe's memory. The host loads every segment where it runs, so there is no start-up code. */
ENTRY(budget_start)

SECTIONS
{
  .text 0x08000000 :
  {
    KEEP(*(.text.budget_*))
    *(.text .text.* .itcm* .ramfunc*)
  }
  .rodata : { *(.rodata .rodata.*) }
  .ARM.exidx :
  {
    __exidx_start = .;
    *(.ARM.exidx*)
    __exidx_end = .;
  }
  /* Never empty, or .bss would share a page with the constants and make them writable. */
  .data 0x20000000 : { *(.data .data.*) LONG(0) }
  /* Here, because it is writable and would make the code so. */
  .init_array : ALIGN(4)
  {
    budget_constructors = .;
    KEEP(*(.preinit_array SORT(.init_array.*) .init_array))
    budget_constructors_end = .;
  }
  .bss : { *(.bss .bss.* COMMON) }
  .heap (NOLOAD) : ALIGN(8)
  {
    end = .;
    . += 1M;
  }
}
