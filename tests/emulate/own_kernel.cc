// A custom op that copies its input. Its options say how many bytes too far it writes.
#include <cassert>
#include <cstdlib>

#include "tensorflow/lite/micro/kernels/kernel_util.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace {

// What kernels outside TFLM tend to have: a constructor, the heap, and sections of their own.
__attribute__((section(".dtcm"))) volatile int length = 256;
volatile char* const heap = static_cast<char*>(malloc(100));

struct Data {
  int excess, scratch;
  char table[992];
};

void* Init(TfLiteContext* context, const char* options, size_t) {
  auto* data = static_cast<Data*>(context->AllocatePersistentBuffer(context, sizeof(Data)));
  data->excess = options[0];
  return data;
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  return context->RequestScratchBufferInArena(context, 2000, &static_cast<Data*>(node->user_data)->scratch);
}

__attribute__((section(".fast_code"))) TfLiteStatus CopyEval(TfLiteContext* context, TfLiteNode* node) {
  auto* data = static_cast<Data*>(node->user_data);
  auto* scratch = static_cast<volatile char*>(context->GetScratchBuffer(context, data->scratch));
  const char* input = tflite::micro::GetEvalInput(context, node, 0)->data.raw;
  volatile char* output = tflite::micro::GetEvalOutput(context, node, 0)->data.raw;
  assert(heap != nullptr);
  heap[0] = 1;
  for (int i = 0; i < length + data->excess; ++i) output[i] = data->table[i] = scratch[1999 - i] = input[i % 256];
  return kTfLiteOk;
}

}  // namespace

decltype(tflite::Register_DETECTION_POSTPROCESS()) Register_COPY() {
  static auto registration = tflite::micro::RegisterOp(Init, Prepare, CopyEval);
  return &registration;
}
