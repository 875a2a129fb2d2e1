// The functions through which the host drives the user's TFLM on an emulated core: see probe.py.
// It is compiled with -fno-access-control, because TFLM has no public way to its nodes and its allocator.
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <new>
#include <type_traits>

#include "budget_resolvers.h"  // written for each run: TFLM's headers, and BUDGET_RESOLVERS

// The host reads the log from here. What does not fit is dropped: the first error is the cause.
char budget_log[4096];

extern "C" void (*budget_constructors[])(), (*budget_constructors_end[])();

// From in here, TFLM's names are found whether they are in tflite or, from October 2026, in tflite::micro.
namespace tflite::micro {
namespace {

using Allocator = SingleArenaBufferAllocator;

enum Trouble { kRefused = 1, kOverlap = 2 };
int trouble;

// Not every caller checks an allocation, and the tail may grow over temporaries without TFLM noticing.
struct WatchedAllocator : Allocator {
  explicit WatchedAllocator(const Allocator& original) : Allocator(original) {}
  uint8_t* AllocatePersistentBuffer(size_t size, size_t alignment) override {
    return Check(Allocator::AllocatePersistentBuffer(size, alignment));
  }
  uint8_t* AllocateTemp(size_t size, size_t alignment) override {
    return Check(Allocator::AllocateTemp(size, alignment));
  }
  uint8_t* Check(uint8_t* buffer) {
    if (buffer == nullptr) trouble |= kRefused;
    if (tail_ < temp_) trouble |= kOverlap;
    return buffer;
  }
};
static_assert(sizeof(WatchedAllocator) == sizeof(Allocator), "it takes the original's place in the arena");

const MicroOpResolver* resolver;
MicroAllocator* allocator;
MicroInterpreter* interpreter;
void* slots[512][3];
size_t log_length;

Allocator* Arena() { return static_cast<Allocator*>(allocator->persistent_buffer_allocator_); }

template <typename Resolver>
int Use(TfLiteStatus (*register_ops)(Resolver&)) {
  alignas(Resolver) static uint8_t storage[sizeof(Resolver)];
  Resolver* own = new (storage) Resolver();
  resolver = own;
  if (register_ops(*own) != kTfLiteOk) return 0;
  for (unsigned i = 0; i < own->registrations_len_; ++i) {
    slots[i][0] = &own->registrations_[i].init;
    slots[i][1] = &own->registrations_[i].prepare;
    slots[i][2] = &own->registrations_[i].invoke;
  }
  return 1;
}

template <typename Interpreter>
auto Allocate(Interpreter* own, int) -> decltype(own->AllocateTensors()) {
  return own->AllocateTensors();
}
// Edge Impulse's takes whether to prepare every op, which its own firmware asks for.
template <typename Interpreter>
TfLiteStatus Allocate(Interpreter* own, long) {
  return own->AllocateTensors(true);
}

SubgraphAllocations& Subgraph(int index) { return interpreter->graph_.GetAllocations()[index]; }

void AppendLog(const char* format, va_list arguments) {
  const size_t room = sizeof budget_log - log_length;
  const size_t length = vsnprintf(budget_log + log_length, room, format, arguments);
  log_length += length < room ? length : room - 1;
}

void LogText(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  AppendLog(format, arguments);
  va_end(arguments);
}

}  // namespace

// These replace the library's own, which would need a UART or a debugger. Until July 2023, DebugLog took
// finished text.
void ProbeLog(const char* text, va_list arguments) __asm__("DebugLog");
void ProbeLog(const char* text, va_list arguments) {
  if (std::is_same<decltype(&DebugLog), void (*)(const char*)>::value) return LogText("%s", text);
  AppendLog(text, arguments);
}
int ProbeFormat(char* out, size_t size, const char* format, va_list arguments) __asm__("DebugVsnprintf");
int ProbeFormat(char* out, size_t size, const char* format, va_list arguments) {
  return vsnprintf(out, size, format, arguments);
}

extern "C" {

__attribute__((weak)) void* __dso_handle;
__attribute__((naked)) void abort() { __asm__("bkpt 0"); }
__attribute__((naked)) void _exit(int) { __asm__("bkpt 1"); }
void __assert_func(const char* file, int line, const char*, const char* condition) {
  LogText("%s:%d: assertion failed: %s\n", file, line, condition);
  abort();
}

// Run the constructors, and fill one of the resolvers. 0 if that fails.
int budget_start(int index) {
  for (auto* constructor = budget_constructors; constructor != budget_constructors_end; ++constructor) {
    (*constructor)();
  }
  switch (index) {
#define BUDGET_CASE(number, name) \
  case number:                    \
    return Use(name::RegisterOps);
    BUDGET_RESOLVERS(BUDGET_CASE)
  }
  return 0;
}

// Where a registration keeps its init (0), prepare (1) or invoke (2). Null beyond the last registration.
void* budget_slot(int registration, int kind) { return slots[registration][kind]; }

void budget_create_allocator(uint8_t* arena, size_t size) {
  allocator = MicroAllocator::Create(arena, size);
}

void budget_watch() {
  const Allocator original = *Arena();
  ::new (static_cast<void*>(Arena())) WatchedAllocator(original);
}

void budget_create_interpreter(const void* model, int variable_count) {
  // With room to spare, so that a library with a larger interpreter is found out before it does harm.
  alignas(8) static uint8_t storage[4 * sizeof(MicroInterpreter)];
  auto* variables = variable_count ? MicroResourceVariables::Create(allocator, variable_count) : nullptr;
  interpreter = new (storage) MicroInterpreter(tflite::GetModel(model), *resolver, allocator, variables);
}

TfLiteStatus budget_allocate() { return Allocate(interpreter, 0); }
TfLiteStatus budget_invoke() { return interpreter->Invoke(); }

int budget_trouble() { return trouble; }
uint8_t* budget_head() { return Arena()->head_; }
uint8_t* budget_temp() { return Arena()->temp_; }
uint8_t* budget_tail() { return Arena()->tail_; }

size_t budget_request_count() { return allocator->scratch_buffer_request_count_; }
size_t budget_request_size(int index) {
  return reinterpret_cast<internal::ScratchBufferRequest*>(Arena()->buffer_head_)[index].bytes;
}
void* budget_scratch(int index) { return interpreter->context_.GetScratchBuffer(&interpreter->context_, index); }

TfLiteNode* budget_node(int subgraph, int index) {
  return &Subgraph(subgraph).node_and_registrations[index].node;
}
void* budget_user_data(int subgraph, int index) { return budget_node(subgraph, index)->user_data; }

void* budget_tensor(int subgraph, int index) { return Subgraph(subgraph).tensors[index].data.data; }
size_t budget_tensor_size(int subgraph, int index) {
  size_t size = 0;
  TfLiteEvalTensorByteLength(&Subgraph(subgraph).tensors[index], &size);
  return size;
}

// Whether the library lays a TfLiteTensor out as these headers and flags do.
int budget_layouts_agree() {
  if (interpreter->outputs_size() == 0) return 1;
  const TfLiteTensor* view = interpreter->output(0);
  const TfLiteEvalTensor& tensor = Subgraph(0).tensors[interpreter->outputs().Get(0)];
  return view->dims == tensor.dims && view->data.data == tensor.data.data && view->type == tensor.type;
}

}  // extern "C"
}  // namespace tflite::micro
