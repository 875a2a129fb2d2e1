// The vector table, and the way from reset to main.
#include "board.h"

extern "C" {
extern unsigned data_start[], data_end[], data_copy[], bss_start[], bss_end[];
extern Entry *__init_array_start[], *__init_array_end[];

// It ends where a stack with no gap below it does.
__attribute__((section(".last_variable,\"aw\",%nobits @"), used, aligned(32))) uint8_t last_variable[32];

void Halt() { for (;;) {} }
__attribute__((weak, alias("Halt"))) Entry SupervisorCall, PendSV, SysTick, Interrupt;

void Reset() {
#ifdef __ARM_FP
  WORD_AT(0xE000ED88) |= 15 << 20;
#endif
  const unsigned* from = data_copy;
  for (volatile unsigned* to = data_start; to < data_end;) *to++ = *from++;
  for (volatile unsigned* to = bss_start; to < bss_end;) *to++ = 0;
  for (Entry** each = __init_array_start; each < __init_array_end; ++each) (*each)();
  main();
  for (;;) {}
}

__attribute__((section(".vectors"), used)) Entry* const vectors[17] = {
    (Entry*)stack_top, Reset, Halt, Halt, 0, 0, 0, 0, 0, 0, 0, SupervisorCall, 0, 0, PendSV, SysTick, Interrupt};

void StartTicks() {
  WORD_AT(0xE000E014) = 9999;
  WORD_AT(0xE000E018) = 0;
  WORD_AT(0xE000E010) = 7;
}

APART void* memcpy(void* to, const void* from, size_t size) {
  while (size--) ((volatile char*)to)[size] = ((const char*)from)[size];
  return to;
}
}
