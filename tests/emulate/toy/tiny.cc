// The toy interpreter. Everything in its arena takes a multiple of 16 bytes: tiny.py adds them up.
#include "tiny.h"

#define KEPT __attribute__((noipa))

Quirk quirk;

namespace tflite {

struct Tensor { uint8_t* data; const int* dims; int type; };
struct Node { TfLiteNode node; const Registration* registration; };
struct SubgraphAllocations { Node* nodes; Tensor* tensors; };

namespace {

const int* Follow(const int* offset) { return (const int*)((const char*)offset + *offset); }
const int* Field(const void* table, int index) {
  auto* slots = (const unsigned short*)((const char*)table - *(const int*)table);
  return 4 + 2 * index < slots[0] && slots[2 + index] ? (const int*)((const char*)table + slots[2 + index]) : nullptr;
}
const int* Vector(const void* table, int index) { return Follow(Field(table, index)); }
const int* Item(const int* vector, int index) { return Follow(vector + 1 + index); }
const int* Graph(const Model* model, int field) { return Vector(Item(Vector(model, 2), 0), field); }
size_t Bytes(const Tensor& tensor) { return 4 * tensor.dims[tensor.dims[0]]; }

int Prepare(void* context, TfLiteNode* node) {
  MicroAllocator* allocator = ((MicroInterpreter*)context)->allocator;
  Arena* arena = allocator->arena;
  if (quirk == kHardware && *(volatile int*)0x50001000) return 1;
  if (quirk == kRom) mystery();
  if (quirk == kHeap) malloc(100);
  if (quirk == kAbort) abort();
  while (quirk == kEndless) arena->start = arena->start;
  if (quirk == kRefuse) return MicroPrintf("%s has %d inputs, not %u, at scale %f", "RELU", -1, 2, 0.25), 1;
  if (arena->tail - arena->temp < 400) return MicroPrintf("Failed to allocate temp memory"), 1;
  arena->temp += 400;
  node->user_data = allocator->Persistent(16);  // which may grow over the temporary
  arena->temp = arena->head;
  int index;
  return !node->user_data || allocator->RequestScratchBufferInArena(16, 0, &index);
}

int Eval(void* context, TfLiteNode* node) {
  auto* interpreter = (MicroInterpreter*)context;
  Tensor* tensors = interpreter->tables->tensors;
  const Tensor &in = tensors[node->inputs[1]], &out = tensors[node->outputs[1]];
  if (quirk == kEvalFails) return MicroPrintf("Type not supported"), 1;
  if (quirk == kLate && !interpreter->allocator->Persistent(512)) return 1;
  *interpreter->scratch[node->outputs[1] - 1] = 1;
  for (size_t i = 0; i < Bytes(out); ++i) ((volatile uint8_t*)out.data)[i] = in.data[i];
  if (quirk == kOverrun) *in.data = 0;
  return 0;
}

}  // namespace

KEPT Registration Register_RELU() { return {nullptr, nullptr, Prepare, Eval}; }
KEPT Registration* Register_TANH() {
  static Registration own = {nullptr, nullptr, Prepare, Eval};
  return &own;
}
KEPT int ParseRelu() { return 0; }
KEPT int ParseTanh() { return 0; }

KEPT MicroAllocator* MicroAllocator::Create(uint8_t* buffer, size_t size) {
  auto* start = (uint8_t*)(((size_t)buffer + 15) & ~15);
  auto* arena = (Arena*)(((size_t)buffer + size - 32) & ~15);
  arena->start = arena->head = arena->temp = start;
  arena->end = buffer + size;
  arena->tail = (uint8_t*)arena - 16;
  auto* allocator = (MicroAllocator*)arena->tail;
  allocator->arena = arena;
  return allocator;
}
KEPT MicroAllocator* MicroAllocator::Create(uint8_t* persistent, size_t size, uint8_t*, size_t) {
  return Create(persistent, size);
}

void* MicroAllocator::Persistent(size_t size) {
  size = (size + 15) & ~15;
  if (arena->tail - arena->head < (int)size) return MicroPrintf("Failed to allocate %u B", size), nullptr;
  return arena->tail -= size;
}

KEPT SubgraphAllocations* MicroAllocator::StartModelAllocation(const Model* model) {
  auto* tables = (SubgraphAllocations*)Persistent(sizeof(SubgraphAllocations));
  if (!tables) return nullptr;
  tables->nodes = (Node*)Persistent(*Graph(model, 3) * sizeof(Node));
  tables->tensors = (Tensor*)Persistent(*Graph(model, 0) * sizeof(Tensor));
  arena->temp = arena->head = arena->start;
  scratch_size = 0;
  return tables->nodes && tables->tensors ? tables : nullptr;
}
KEPT int MicroAllocator::RequestScratchBufferInArena(size_t size, int, int*) { return scratch_size = size, 0; }
KEPT int MicroAllocator::FinishPrepareNodeAllocations(int) { return 0; }

KEPT int MicroAllocator::FinishModelAllocation(const Model* model, SubgraphAllocations* tables, uint8_t*** scratch) {
  if (!(*scratch = (uint8_t**)Persistent(4 * *Graph(model, 3)))) return 1;
  uint8_t* head = arena->start + scratch_size;
  for (int i = 0; i < *Graph(model, 3); ++i) (*scratch)[i] = arena->start;
  for (int i = 0; i < *Graph(model, 0); ++i) {
    tables->tensors[i] = {head, Vector(Item(Graph(model, 0), i), 0)};
    head += Bytes(tables->tensors[i]);
  }
  if (head > arena->tail) return MicroPrintf("Failed to resize buffer, missing: %u", head - arena->tail), 1;
  arena->temp = arena->head = head;
  return 0;
}

KEPT MicroInterpreter::MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena, size_t size,
                                        void*, MicroProfilerInterface* profiler, bool)
    : model(model), resolver(resolver), allocator(MicroAllocator::Create(arena, size)), profiler(profiler) {}
KEPT MicroInterpreter::MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator)
    : model(model), resolver(resolver), allocator(allocator) {}

KEPT int MicroInterpreter::AllocateTensors() {
  if (profiler) profiler->Begin();
  if (!(tables = allocator->StartModelAllocation(model))) return 1;
  for (int i = 0; i < *Graph(model, 3); ++i) {
    const int *op = Item(Graph(model, 3), i), *index = Field(op, 0);
    auto code = (BuiltinOperator) * (const uint8_t*)Field(Item(Vector(model, 1), index ? *index : 0), 0);
    Node& node = tables->nodes[i];
    node.node.inputs = Vector(op, 1);
    node.node.outputs = Vector(op, 2);
    if (!(node.registration = resolver.FindOp(code))) return MicroPrintf("No op %d", code), 1;
    if (resolver.GetOpDataParser(code)() || node.registration->prepare(this, &node.node)) return 1;
    allocator->FinishPrepareNodeAllocations(i);
  }
  return allocator->FinishModelAllocation(model, tables, &scratch);
}

KEPT void* MicroInterpreter::input(size_t) {
  if (quirk == kFirstUse && !first_input) first_input = allocator->Persistent(64);
  return first_input;
}

KEPT int MicroInterpreter::Invoke() {
  if (!tables && AllocateTensors()) return 1;
  for (int i = 0; i < *Graph(model, 3); ++i) {
    if (tables->nodes[i].registration->invoke(this, &tables->nodes[i].node)) return 1;
  }
  return 0;
}

}  // namespace tflite

// Each of these would hang on a peripheral if it were run.
#define REGISTER (*(volatile int*)0x50000000)
KEPT void MicroPrintf(const char*, ...) { while (!REGISTER) {} }
extern "C" {
KEPT int wait() { while (!REGISTER) {} return 0; }
KEPT int driver(int value) { return wait() + value; }
KEPT __attribute__((weak)) void* malloc(size_t) { return (void*)wait(); }
KEPT void abort() { wait(); }
KEPT void __cxa_pure_virtual() { wait(); }
#ifdef __arm__  // as the Pico SDK does. Elsewhere the linker is told that memcpy is in a ROM
KEPT void* __wrap_memcpy(void*, const void*, size_t) { return (void*)wait(); }
#endif
KEPT void* memset(void* to, int value, size_t size) {
  while (size--) ((volatile char*)to)[size] = value;
  return to;
}
}
