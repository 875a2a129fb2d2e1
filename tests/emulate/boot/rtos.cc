// A scheduler that gives each task that is awake a turn. SVC starts it, SysTick wakes tasks and PendSV switches.
#include "board.h"

struct Task { unsigned* pointer; unsigned sleep; };

// What a switch keeps below the core's frame: the limit on Armv8-M, R4 to R11, and LR in Thumb-2.
constexpr int kLimit = __ARM_ARCH == 8, kLink = __ARM_ARCH_ISA_THUMB == 2, kSaved = kLimit + 8 + kLink;

static Task tasks[4];
static int count;
alignas(8) static uint8_t idle_memory[256];

static void Yield() {
  WORD_AT(0xE000ED04) = 1 << 28;
  asm volatile("dsb; isb" ::: "memory");
}

static void Idle() { for (;;) asm volatile("wfi"); }

extern "C" {
Task* volatile pxCurrentTCB;

APART void xTaskCreateStatic(Entry* entry, const char*, size_t size, void*, int, uint8_t* stack) {
  unsigned *frame = (unsigned*)(stack + size) - 8, *saved = frame - kSaved;
  frame[6] = (unsigned)entry & ~1;
  frame[7] = 1 << 24;
  if (kLimit) saved[0] = (unsigned)stack;
  if (kLink) frame[-1] = 0xFFFFFFFD;
  tasks[count++] = {saved, 0};
}

APART bool xTaskCreate(Entry* entry, const char* name, size_t size) {
  auto* stack = (uint8_t*)malloc(size);
  if (stack) xTaskCreateStatic(entry, name, size, nullptr, 0, stack);
  return stack;
}

APART void vTaskDelay(unsigned ticks) {
  pxCurrentTCB->sleep = ticks;
  Yield();
}

APART void vTaskStartScheduler() {
  xTaskCreateStatic(Idle, "idle", sizeof idle_memory, nullptr, 0, idle_memory);
  WORD_AT(0xE000ED20) = 0xFFFF0000;
  asm volatile("cpsid i");
  StartTicks();
  asm volatile("cpsie i; svc 0");
}

void SysTick() {
  for (Task& each : tasks) each.sleep -= each.sleep > 0;
  if (pxCurrentTCB) Yield();
}

// Takes the stack pointer of the task that has run, if any has, and returns that of the next.
__attribute__((used)) unsigned* Choose(unsigned* pointer) {
  Task* task = pxCurrentTCB;
  if (task) task->pointer = pointer;
  do task = task && task + 1 < tasks + count ? task + 1 : tasks; while (task->sleep);
  return (pxCurrentTCB = task)->pointer;
}

__attribute__((naked)) void SupervisorCall() {
  asm(".syntax unified; bl Choose\n"
#if __ARM_ARCH_ISA_THUMB == 1
      "adds r0, #16; ldmia r0!, {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7\n"
      "msr psp, r0; subs r0, #32; ldmia r0!, {r4-r7}; movs r0, #2; mvns r0, r0; bx r0"
#else
#if __ARM_ARCH == 8
      "ldmia r0!, {r1}; msr psplim, r1\n"
#endif
      "ldmia r0!, {r4-r11, lr}\n"
#ifdef __ARM_FP
      "tst lr, #16; it eq; vldmiaeq r0!, {s16-s31}\n"
#endif
      "msr psp, r0; bx lr"
#endif
  );
}

__attribute__((naked)) void PendSV() {
  asm(".syntax unified; mrs r0, psp\n"
#if __ARM_ARCH_ISA_THUMB == 1
      "subs r0, #32; stmia r0!, {r4-r7}; mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11\n"
      "stmia r0!, {r4-r7}; subs r0, #32\n"
#else
#ifdef __ARM_FP
      "tst lr, #16; it eq; vstmdbeq r0!, {s16-s31}\n"
#endif
      "stmdb r0!, {r4-r11, lr}\n"
#if __ARM_ARCH == 8
      "mrs r1, psplim; stmdb r0!, {r1}\n"
#endif
#endif
      "bl SupervisorCall");
}
}
