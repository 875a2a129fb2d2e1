// The least that runs the model on TFLM's interpreter. It is linked, and never run, to price that firmware.
#include <new>

#include "budget_resolvers.h"

namespace tflite::micro {

extern "C" int budget_interpret(const void* model, uint8_t* arena, size_t size, int variable_count) {
  alignas(8) static uint8_t resolver[sizeof(resolver0::OpResolver)], interpreter[sizeof(MicroInterpreter)];
  auto* ops = new (resolver) resolver0::OpResolver;
  if (resolver0::RegisterOps(*ops) != kTfLiteOk) return 1;
  auto* allocator = MicroAllocator::Create(arena, size);
  auto* variables = variable_count ? MicroResourceVariables::Create(allocator, variable_count) : nullptr;
  auto* own = new (interpreter) MicroInterpreter(tflite::GetModel(model), *ops, allocator, variables);
  return own->AllocateTensors() || !own->input(0) || own->Invoke() || !own->output(0);
}

}  // namespace tflite::micro
