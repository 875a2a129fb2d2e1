// What the application asks of TensorFlow Lite Micro.
#ifndef KWS_INFERENCE_H_
#define KWS_INFERENCE_H_

#include <stddef.h>
#include <stdint.h>

enum class Status : uint32_t {
  kRunning,
  kOk,
  kNoInferenceCode,
  kRegistrationFailed,
  kAllocationFailed,
  kInvokeFailed,
};

struct Result {
  Status status;
  const void* scores;  // the model's first output, inside the arena
  size_t scores_bytes;
  size_t arena_used_bytes;
};

// Runs the model once. It is weak, so that the firmware links with or without inference.cc.
__attribute__((weak)) Result Infer(const unsigned char* model, uint8_t* arena, size_t arena_size);

#endif  // KWS_INFERENCE_H_
