// Functions whose instruction count, stack depth or fault is known. The assembly runs on every Cortex-M.
#define NAKED __attribute__((naked, used))
#define ASM(text) __asm__(".syntax unified\n" text)

// 2 * turns + 2 instructions.
NAKED void budget_count(int turns) { ASM("1: subs r0, #1; bne 1b; movs r0, #42; bx lr"); }

// 8 + 400 bytes for each level, and the lowest word of each is written.
NAKED void budget_nest(int levels) {
  ASM("push {r4, lr}; sub sp, #400; str r0, [sp]; subs r0, #1; beq 1f; bl budget_nest;"
      "1: add sp, #400; pop {r4, pc}");
}

// 7 instructions and 8 bytes of its own, around two calls of budget_count(100).
void (*budget_pointer)(int) = budget_count;
NAKED void budget_twice(void (**pointer)(int)) {
  ASM("push {r4, lr}; ldr r4, [r0]; movs r0, #100; blx r4; movs r0, #100; blx r4; pop {r4, pc}");
}

static int calls = 7;
int budget_remember(void) { return ++calls; }

__attribute__((noipa)) void scribble(volatile int* place) { *place = 1; }
int budget_write(int* place) { return scribble(place), 0; }
int budget_read(volatile int* place) { return *place; }
int budget_jump(int (*function)(void)) { return function() + 1; }

__attribute__((noipa)) void wander(void) {
  for (volatile unsigned turn = 0;; ++turn) {}
}
int budget_wander(void) { return wander(), 0; }
void budget_halt(void) {
  for (;;) {}
}

NAKED void abort(void) { ASM("bkpt 0"); }
__attribute__((noipa)) void give_up(void) { abort(); }
int budget_abort(void) { return give_up(), 0; }

NAKED void budget_divide(void) { ASM(".inst.w 0xfb90f0f1; bx lr"); }  // sdiv r0, r0, r1: not on a Cortex-M0
float budget_halve(int value) { return value / 2.0f; }
int budget_float(int value) { return (int)(budget_halve(value) * 3.0f); }
