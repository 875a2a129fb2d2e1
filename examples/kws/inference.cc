// The only file that needs TensorFlow Lite Micro. It is built when scons is given TFLM=.

#include "inference.h"

#include "kws_startup.h"

namespace {

// A product would put its microphone's features here. This is noise, the same on every run.
void FillWithNoise(TfLiteTensor& input) {
  uint32_t state = 1;
  const auto next = [&state] {
    state = state * 1664525 + 1013904223;
    return static_cast<int8_t>(state >> 24);
  };
  if (input.type == kTfLiteFloat32) {
    for (size_t i = 0; i < input.bytes / sizeof(float); ++i) {
      input.data.f[i] = next() / 128.0f;
    }
  } else {
    // A wide integer is likely to be an index or a count, which noise would put out of range.
    const bool is_index = input.type == kTfLiteInt32 || input.type == kTfLiteInt64;
    for (size_t i = 0; i < input.bytes; ++i) {
      input.data.int8[i] = is_index ? 0 : next();
    }
  }
}

Result Failure(Status status) { return {status, nullptr, 0, 0}; }

}  // namespace

Result Infer(const unsigned char* model, uint8_t* arena, size_t arena_size) {
  auto* interpreter = kws::CreateInterpreter(model, arena, arena_size);
  if (interpreter == nullptr) {
    return Failure(Status::kRegistrationFailed);
  }
  if (interpreter->AllocateTensors() != kTfLiteOk) {
    return Failure(Status::kAllocationFailed);
  }
  for (size_t i = 0; i < interpreter->inputs_size(); ++i) {
    FillWithNoise(*interpreter->input(i));
  }
  if (interpreter->Invoke() != kTfLiteOk) {
    return Failure(Status::kInvokeFailed);
  }
  const TfLiteTensor* scores = interpreter->output(0);
  return {Status::kOk, scores->data.data, scores->bytes, interpreter->arena_used_bytes()};
}
