/* From reset to main(), for any Cortex-M core. */

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

typedef void (*Function)(void);

/* From sections.ld. */
extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];
extern Function constructors_start[], constructors_end[];

int main(void);

/* Where the firmware ends up, whether main() returns or the core faults: the place for a breakpoint. */
__attribute__((noinline, noreturn)) void Halt(void) {
  for (;;) {
    __asm__ volatile("wfi");
  }
}

static void EnableFloatingPoint(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  volatile uint32_t* const cpacr = (volatile uint32_t*)0xE000ED88;
  *cpacr |= 0xFu << 20; /* full access to coprocessors 10 and 11 */
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
}

void Reset_Handler(void) {
  EnableFloatingPoint();
  const uint32_t* initial = data_image;
  for (uint32_t* word = data_start; word < data_end; ++word) {
    *word = *initial++;
  }
  for (uint32_t* word = bss_start; word < bss_end; ++word) {
    *word = 0;
  }
  for (Function* constructor = constructors_start; constructor < constructors_end; ++constructor) {
    (*constructor)();
  }
  main();
  Halt();
}

/* The firmware enables no interrupt, so the core's own exceptions are all that the table needs. */
__attribute__((used, section(".vectors"))) static const struct {
  uint32_t* stack;
  Function reset;
  Function exceptions[14];
} vectors = {
    stack_top,
    Reset_Handler,
    {Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt, Halt},
};

/* There is no heap. TFLM's logging links malloc, but its formatting into a buffer never calls it. */
void* _sbrk(ptrdiff_t increment) {
  (void)increment;
  errno = ENOMEM;
  return (void*)-1;
}

/* TFLM calls this when a check fails. The C library's own would bring in signal handling. */
__attribute__((noreturn)) void abort(void) { Halt(); }

/* C++ names this when it registers the destructor of a static object. */
void* __dso_handle;
