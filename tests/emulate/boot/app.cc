// Firmware that boots. builder.py defines SIZE, the models, and the names that choose what it does.
#include "board.h"

using namespace tflite;
using Resolver = MicroMutableOpResolver<2>;

// The chip's registers.
#define CHIP_ID WORD_AT(0x40000000)
#define CLOCK_CONTROL WORD_AT(0x40001000)
#define CLOCK_STATUS WORD_AT(0x40001004)
#define BUS_DATA WORD_AT(0x40002000)
#define ACCELERATOR WORD_AT(0x40003000)

#ifndef QUIRK
#define QUIRK kNone
#endif
#ifndef KERNEL
#define KERNEL Kernel
#endif
#ifndef BEFORE  // what main does first
#define BEFORE
#endif

alignas(16) extern const uint8_t g_model[] = {MODEL};
alignas(16) extern const uint8_t g_other[] = {OTHER};
alignas(16) uint8_t tensor_arena[SIZE], other_arena[2048];
volatile int has_sample;  // only an interrupt of the sensor would set it
volatile unsigned ticks, initialised = 1234;
int (*toy_kernel)(void*, TfLiteNode*);

// The deepest call of all.
extern "C" APART int Scratch() {
  volatile uint8_t buffer[600];
#ifdef UNWRITTEN
  return buffer[599] = 0;
#else
  return buffer[0] = 0;
#endif
}

namespace tflite {
APART int KERNEL(void* context, TfLiteNode* node) {
#ifdef NUMBER
  static volatile NUMBER scale = 1;
  scale = scale * scale + scale;
#endif
#ifdef ACCELERATED
  while (!(ACCELERATOR & 1)) {}
#endif
#ifdef ENDLESS
  while (!has_sample) ++ticks;
#endif
#ifdef TRAP
  __builtin_trap();
#endif
  int status = toy_kernel(context, node);
  return Scratch() + status;
}
}  // namespace tflite

extern "C" {

APART void AddOps(Resolver& resolver) {
  quirk = QUIRK;
  Registration relu = Register_RELU();
  toy_kernel = relu.invoke;
  relu.invoke = KERNEL;
#ifndef NO_RELU
  resolver.Add(relu, kRelu, ParseRelu);
#endif
  resolver.AddTanh();
}

// Drivers.

APART void StartClock() {
  CLOCK_CONTROL = 5;
  while (!(CLOCK_STATUS & 1 << 17)) {}
  while ((CLOCK_STATUS >> 2 & 3) != 3) {}
  while (CLOCK_CONTROL & 4) {}
}
APART int ReadIdentity() {
  while (BUS_DATA != 0x5EB5012B) {}
  return 0;
}
APART int StartCamera() { return ReadIdentity() ? -1 : BUS_DATA = 0; }
APART void WaitForSample() { while (!has_sample) asm volatile("wfi"); }
APART void HAL_Delay(unsigned) { while (!has_sample) {} }
APART void WaitForTicks() {
  StartTicks();
  while (ticks < 3) {}
}
APART void CallRom() { ((Entry*)0x1FFF0101)(), ticks = 0; }
APART void Restart() { if (!CHIP_ID) for (WORD_AT(0xE000ED0C) = 0x05FA0004;;) {} }

#ifndef TASK
void SysTick() { ++ticks; }
#endif
#ifdef HANDLER
void Interrupt() {
  volatile uint8_t buffer[HANDLER];
  has_sample = buffer[0];
}
APART void EnableInterrupt() { WORD_AT(0xE000E100) = 1; }
#endif

// Each of these takes the lowest 64 B of the main stack's reservation away, and all below it.
APART void SetGuard() {
  unsigned start = (unsigned)stack_bottom + 32;
  WORD_AT(0xE000ED98) = 3;
#if __ARM_ARCH == 8
  WORD_AT(0xE000ED9C) = start | 4;
  WORD_AT(0xE000EDA0) = start | 1;
#else
  WORD_AT(0xE000ED9C) = start;
  WORD_AT(0xE000EDA0) = 4 << 1 | 1;
#endif
  WORD_AT(0xE000ED94) = 5;
}
#if __ARM_ARCH == 8
APART void SetLimit() {
  unsigned limit = (unsigned)stack_bottom + 64, read;
  asm volatile("msr msplim, %1; mrs %0, msplim" : "=&r"(read) : "r"(limit));
  while (read != limit) {}
}
#endif

#ifdef SECOND_CORE
__attribute__((section(".reservation"), used)) uint8_t stack1[256];
#endif

#ifdef HOST_FILE
APART int Semihost(int request, const void* block) {
  register int result asm("r0") = request;
  register const void* parameters asm("r1") = block;
  asm volatile("bkpt 0xab" : "+r"(result) : "r"(parameters) : "memory");
  return result;
}
APART void AskTheHost() {
  static const char kept[] = HOST_FILE, made[] = HOST_FILE ".new", command[] = "touch " HOST_FILE ".run";
  static const char text[] = "from the firmware\n";
  static volatile char received;
  const unsigned to_read[] = {(unsigned)kept, 0, sizeof kept - 1}, to_write[] = {(unsigned)made, 4, sizeof made - 1};
  const unsigned read[] = {(unsigned)Semihost(1, to_read), (unsigned)&received, 1};
  Semihost(6, read);
  while (received) {}
  const unsigned write[] = {(unsigned)Semihost(1, to_write), (unsigned)text, sizeof text - 1};
  const unsigned remove[] = {(unsigned)kept, sizeof kept - 1}, system[] = {(unsigned)command, sizeof command - 1};
  Semihost(5, write);
  Semihost(4, text);
  Semihost(0x0E, remove);
  Semihost(0x12, system);
}
#endif

// Ways to use TFLM.

APART int Infer(MicroInterpreter& interpreter) {
  volatile int features[20];
  features[0] = interpreter.Invoke();
  return features[0];
}
int (*volatile on_sample)(MicroInterpreter&) = Infer;

APART int Run(const uint8_t* model, uint8_t* arena, size_t size) {
  Resolver resolver;
  AddOps(resolver);
  MicroInterpreter interpreter(GetModel(model), resolver, arena, size);
  if (interpreter.AllocateTensors()) return 1;
#ifdef SENSOR
  WaitForSample();
#endif
#ifdef CALLBACK
  return on_sample(interpreter);
#else
  return Infer(interpreter);
#endif
}

#ifdef TASK
alignas(8) uint8_t task_memory[TASK];
APART void Blink() { for (;; vTaskDelay(5)) ++ticks; }
APART void Task() {
  vTaskDelay(1000);
#ifdef AFTER_BLINK
  while (ticks < 2) vTaskDelay(1);
#endif
  for (;; vTaskDelay(10)) Run(g_model, tensor_arena, SIZE);
}
#endif

#if defined(DEAD_RESOLVER)
inline void* operator new(size_t, void* place) { return place; }
APART MicroInterpreter* SetUp() {
  alignas(8) static uint8_t place[sizeof(MicroInterpreter)];
  Resolver resolver;
  AddOps(resolver);
  auto* interpreter = new (place) MicroInterpreter(GetModel(g_model), resolver, tensor_arena, SIZE);
  return interpreter->AllocateTensors() ? nullptr : interpreter;
}
APART void UseTheStack() {
  volatile uint8_t buffer[256];
  for (auto& each : buffer) each = 0;
}
#elif defined(GLOBAL)
struct Filled : Resolver { Filled() { AddOps(*this); } } resolver;
MicroInterpreter interpreter(GetModel(g_model), resolver, tensor_arena, SIZE);
#endif

}  // extern "C"

int main() {
  while (initialised != 1234) {}
  BEFORE;
#if defined(TASK)
  xTaskCreate(Blink, "blink", 256);
#ifdef ON_HEAP
  xTaskCreate(Task, "inference", TASK);
#else
  xTaskCreateStatic(Task, "inference", TASK, nullptr, 0, task_memory);
#endif
  vTaskStartScheduler();
#elif defined(HEAP)
  auto* arena = (uint8_t*)malloc(SIZE);
  if (arena) Run(g_model, arena, SIZE);
#elif defined(LOCAL)
  alignas(16) uint8_t arena[SIZE];
  Run(g_model, arena, SIZE);
#elif defined(FIXED)
  Run(g_model, (uint8_t*)0x60000000, SIZE);
#elif defined(CONSTANT)
  alignas(16) static const uint8_t arena[SIZE] = {1};
  Run(g_model, const_cast<uint8_t*>(arena), SIZE);
#elif defined(RETRY)
  for (size_t size = SIZE / 4; size <= SIZE && Run(g_model, tensor_arena, size);) size *= 2;
#elif defined(COPIED)
  auto* copy = (uint8_t*)malloc(sizeof g_model);
  if (copy) Run((uint8_t*)memcpy(copy, g_model, sizeof g_model), tensor_arena, SIZE);
#elif defined(DEAD_RESOLVER)
  MicroInterpreter* interpreter = SetUp();
  UseTheStack();
  Infer(*interpreter);
#elif defined(GLOBAL)
  Infer(interpreter);
#elif defined(SECOND_ARENA)
  Resolver resolver;
  AddOps(resolver);
  MicroInterpreter first(GetModel(g_model), resolver, tensor_arena, SIZE);
  first.AllocateTensors();
  MicroInterpreter second(GetModel(g_other), resolver, SECOND_ARENA, SIZE);
  second.AllocateTensors();
  Infer(first);
  Infer(second);
#elif defined(SHARED) || defined(SPLIT)
  Resolver resolver;
  AddOps(resolver);
#ifdef SPLIT
  auto* allocator = MicroAllocator::Create(tensor_arena, SIZE, other_arena, SIZE);
#else
  auto* allocator = MicroAllocator::Create(tensor_arena, SIZE);
  MicroInterpreter first(GetModel(g_other), resolver, allocator);
  if (first.AllocateTensors() || Infer(first)) return 1;
#endif
  MicroInterpreter second(GetModel(g_model), resolver, allocator);
  if (!second.AllocateTensors()) Infer(second);
#elif defined(IN_TURN)
  Run(g_model, tensor_arena, SIZE);
  Run(g_other, tensor_arena, SIZE);
#elif defined(SIZE_BY_ID)
  Run(g_model, tensor_arena, CHIP_ID == 0x451 ? SIZE : SIZE / 2);
#elif defined(HEAP_BY_ID)
  size_t size = CHIP_ID == 0x451 ? SIZE : 100000;
  auto* arena = (uint8_t*)malloc(size);
  if (arena) Run(g_model, arena, size);
#else
  Run(g_model, tensor_arena, SIZE);
#endif
  return 0;
}
