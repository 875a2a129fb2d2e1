// Ways in which an application sets TFLM up. tiny.py defines one of their names, SIZE and the models.
#include "tiny.h"

#define APART __attribute__((noipa))
#ifndef QUIRK
#define QUIRK kNone
#endif
#ifndef OFFSET
#define OFFSET 0
#endif

using namespace tflite;
using Resolver = MicroMutableOpResolver<2>;
extern "C" int wait();

alignas(16) extern const uint8_t g_model[] = {MODEL};
alignas(16) extern const uint8_t g_other[] = {OTHER};
alignas(16) uint8_t tensor_arena[SIZE + OFFSET], other_arena[2048];

struct Timer : MicroProfilerInterface { void Begin() override { wait(); } };

APART void AddOps(Resolver& resolver) {
  quirk = QUIRK;
#ifndef NO_RELU
  resolver.AddRelu();
#endif
#ifdef CUSTOM
  resolver.Add(*Register_TANH(), 32, ParseTanh);
#else
  resolver.AddTanh();
#endif
}

__attribute__((always_inline)) inline int Run(const uint8_t* model, uint8_t* arena, size_t size) {
  Resolver resolver;
  Timer timer;
  AddOps(resolver);
  MicroInterpreter interpreter(GetModel(model), resolver, arena, size, nullptr, &timer);
  if (interpreter.AllocateTensors()) return 1;
  interpreter.input(0);
  return interpreter.Invoke();
}
APART int Wrapper(const uint8_t* model, uint8_t* arena, size_t size) { return Run(model, arena, size); }

#if defined(GLOBAL)
struct Filled : Resolver { Filled() { AddOps(*this); } } resolver;
MicroInterpreter interpreter(GetModel(g_model), resolver, tensor_arena, SIZE);
#elif defined(LOST)
APART MicroInterpreter* Make() {
  Resolver resolver;
  AddOps(resolver);
  static MicroInterpreter interpreter(GetModel(g_model), resolver, tensor_arena, SIZE);
  interpreter.AllocateTensors();
  return &interpreter;
}
#elif defined(PSRAM)
extern "C" APART void* heap_caps_malloc(size_t, unsigned) { return (void*)wait(); }
extern "C" APART int esp_psram_init() { return 0; }
#elif defined(TASK)
APART void Task() { Run(g_model, tensor_arena, SIZE); }
#endif

extern "C" int main() {
#if defined(GLOBAL)
  return interpreter.Invoke();
#elif defined(TASK)
  return driver((int)Task);
#elif defined(DRIVERS)
  wait();
  while (!driver(1)) {}
  if (!driver(2)) return 1;
  for (;;) Wrapper(g_model, tensor_arena, SIZE);
#elif defined(HEAP)
  return Run(g_model, (uint8_t*)malloc(SIZE), SIZE);
#elif defined(PSRAM)
  if (PSRAM) esp_psram_init();
  auto* arena = (uint8_t*)heap_caps_malloc(SIZE, 1 << 10);
  return !arena || Run(g_model, arena, SIZE);
#elif defined(LOST)
  return Make()->Invoke();
#elif defined(STACK)
  alignas(16) uint8_t arena[SIZE];
  return Run(g_model, arena, SIZE);
#elif defined(COPIED)
  auto* copy = (uint8_t*)memcpy(malloc(sizeof g_model), g_model, sizeof g_model);
  return Run(copy, tensor_arena, SIZE);
#elif defined(TWO)
  return Wrapper(g_other, other_arena, sizeof other_arena) || Wrapper(g_model, tensor_arena, SIZE);
#elif defined(SHARED) || defined(SPLIT)
  Resolver resolver;
  AddOps(resolver);
#ifdef SPLIT
  auto* allocator = MicroAllocator::Create(tensor_arena, SIZE, other_arena, sizeof other_arena);
#else
  auto* allocator = MicroAllocator::Create(tensor_arena, SIZE);
  if (MicroInterpreter(GetModel(g_other), resolver, allocator).AllocateTensors()) return 1;
#endif
  MicroInterpreter interpreter(GetModel(g_model), resolver, allocator);
  return interpreter.AllocateTensors() || interpreter.Invoke();
#elif defined(CHOSEN)
  return Run(g_model, tensor_arena, driver(0) ? SIZE - 16 : SIZE);
#elif defined(CONSTANT)
  alignas(16) static const uint8_t arena[SIZE] = {1};
  return Run(g_model, const_cast<uint8_t*>(arena), SIZE);
#elif defined(OVERSTATED)
  return Run(g_model, tensor_arena, SIZE + 16);
#elif defined(LOADED)
  return Run((const uint8_t*)driver(0), tensor_arena, SIZE);
#elif defined(GUARDED)
  return driver(0) == 12345 && Run(g_model, tensor_arena, SIZE);
#elif defined(WITHOUT)
  return g_model[driver(0)];
#else
  return Run(g_model, tensor_arena + OFFSET, SIZE);
#endif
}
