/* The memory for the examples of other builds. sections.ld comes after it. */

MEMORY
{
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

REGION_ALIAS("CODE", FLASH);
REGION_ALIAS("VARIABLES", RAM);
