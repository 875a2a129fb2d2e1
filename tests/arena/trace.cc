// Runs model.tflite on a real TFLM under QEMU, and prints what the allocator does.
// job.txt holds the arena size to try, the number of resource variables, whether to invoke, and then for each
// op the numbers of its general and its chosen registration.
#include "semihosted.h"
#include "tensorflow/lite/micro/arena_allocator/single_arena_buffer_allocator.h"
#include "tensorflow/lite/micro/memory_helpers.h"
#include "tensorflow/lite/micro/memory_planner/greedy_memory_planner.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

using Resolver = tflite::MicroMutableOpResolver<128>;
#include "registrations.inc"  // Add(Resolver&, int)

alignas(16) static uint8_t model[8 << 20], memory[8 << 20];
static int variables;

struct Allocator : tflite::SingleArenaBufferAllocator {
  using Base = SingleArenaBufferAllocator;
  using Base::Base;
  uint8_t* AllocatePersistentBuffer(size_t size, size_t alignment) override {
    printf("keep %u\n", size);
    return Base::AllocatePersistentBuffer(size, alignment);
  }
  TfLiteStatus ResetTempAllocations() override {
    if (is_preparing) printf("peak %u\n", GetUsedBytes());
    return Base::ResetTempAllocations();
  }
  static inline bool is_preparing = true;
};

struct Planner : tflite::GreedyMemoryPlanner {
  TfLiteStatus Init(unsigned char* buffer, int size) override {
    Allocator::is_preparing = false;
    return GreedyMemoryPlanner::Init(buffer, size);
  }
  TfLiteStatus GetOffsetForBuffer(int index, int* offset) override {
    const TfLiteStatus status = GreedyMemoryPlanner::GetOffsetForBuffer(index, offset);
    printf("offset %d\n", *offset);
    return status;
  }
};

static void Run(const char* label, tflite::MicroAllocator* allocator, const Resolver& resolver, bool invoke) {
  auto* resources = variables ? tflite::MicroResourceVariables::Create(allocator, variables) : nullptr;
  tflite::MicroInterpreter interpreter(tflite::GetModel(model), resolver, allocator, resources);
  if (interpreter.AllocateTensors() != kTfLiteOk) return;
  printf("%s_used %u\n", label, interpreter.arena_used_bytes());
  if (!invoke) return;
  for (size_t i = 0; i < interpreter.inputs_size(); ++i) {
    TfLiteTensor* input = interpreter.input(i);
    for (size_t at = 0; at < input->bytes; ++at) input->data.uint8[at] = input->type == kTfLiteBool ? 1 : at * 7 % 61;
  }
  if (interpreter.Invoke() != kTfLiteOk) return;
  unsigned hash = 0;
  for (size_t i = 0; i < interpreter.outputs_size(); ++i) {
    const TfLiteTensor* output = interpreter.output(i);
    size_t bytes;
    tflite::TfLiteTypeSizeOf(output->type, &bytes);
    for (int d = 0; d < output->dims->size; ++d) bytes *= output->dims->data[d];
    for (size_t at = 0; at < bytes; ++at) hash = hash * 31 + output->data.uint8[at];
  }
  printf("%s_outputs %u\n", label, hash);
}

static tflite::MicroAllocator* Fresh(size_t size) {
  memset(memory, 0, size);
  return tflite::MicroAllocator::Create(memory, size);
}

static void Main() {
  static Resolver general, chosen;
  unsigned size, invoke, first, second;
  FILE* job = fopen("job.txt", "r");
  fscanf(job, "%u %d %u", &size, &variables, &invoke);
  while (fscanf(job, "%u %u", &first, &second) == 2) Add(general, first), Add(chosen, second);
  fread(model, 1, sizeof model, fopen("model.tflite", "rb"));

  static Allocator allocator(memory, sizeof memory);
  static Planner planner;
  allocator.AllocatePersistentBuffer(sizeof(tflite::SingleArenaBufferAllocator), 4);
  allocator.AllocatePersistentBuffer(sizeof(tflite::GreedyMemoryPlanner), 4);
  Run("roomy", tflite::MicroAllocator::Create(&allocator, &planner), general, invoke);
  printf("tail %u\n", allocator.GetPersistentUsedBytes());
  Run("exact", Fresh(size), chosen, invoke);
  fflush(stdout);
  Run("short", Fresh(size - 16), general, false);  // Last, because it may crash.
}
