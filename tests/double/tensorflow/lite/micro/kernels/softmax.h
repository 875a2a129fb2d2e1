#pragma once

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace tflite {
inline Registration Register_SOFTMAX_INT8() { return {"int8"}; }
}  // namespace tflite
