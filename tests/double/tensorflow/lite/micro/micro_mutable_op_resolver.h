// A resolver that tells the test of each call, and returns what the test says.
#pragma once

#include "tensorflow/lite/c/common.h"

struct Registration { const char* kind; };

TfLiteStatus Added(const char* op, const char* kind);

namespace tflite {

Registration* Register_DETECTION_POSTPROCESS();

template <unsigned int kCapacity>
class MicroMutableOpResolver {
 public:
  TfLiteStatus AddCustom(const char* name, const Registration* given) { return Added(name, given->kind); }
  TfLiteStatus AddRelu() { return Added("RELU", "general"); }
  TfLiteStatus AddTanh() { return Added("TANH", "general"); }
  TfLiteStatus AddSoftmax(const Registration& given = {"general"}) { return Added("SOFTMAX", given.kind); }

  Registration slots[kCapacity];
};

}  // namespace tflite
