// Kernels that only pass constants on to a routine, so that their calls can be recorded.
#include "arm_nnfunctions.h"
#include "mini.h"

namespace tflite {
namespace {

struct OpData { int32_t *multipliers, *shifts; int scratch; };

cmsis_nn_dims Dims(const TfLiteEvalTensor* tensor) {
  const int* sizes = tensor->dims->data;
  return {sizes[0], sizes[1], sizes[2], sizes[3]};
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  MicroContext* own = GetMicroContext(context);
  const cmsis_nn_dims filter = Dims(Input(context, node, 1));
  const auto array = [&] { return static_cast<int32_t*>(own->AllocatePersistentBuffer(4 * filter.n)); };
  auto* data = new (own->AllocatePersistentBuffer(sizeof(OpData))) OpData{array(), array(), own->RequestScratch(2 * filter.h * filter.w * filter.c)};
  for (int i = 0; i < filter.n; ++i) {
    data->multipliers[i] = (1 << 30) + 12345677 * (i + filter.c);
    data->shifts[i] = -8 - (Input(context, node, 1)->data.int8[i] & 1);
  }
  node->user_data = data;
  return kTfLiteOk;
}

TfLiteStatus Eval(TfLiteContext* context, TfLiteNode* node) {
  const auto* data = static_cast<OpData*>(node->user_data);
  const TfLiteEvalTensor *input = Input(context, node), *filter = Input(context, node, 1), *output = Output(context, node);
  const cmsis_nn_dims inputs = Dims(input), filters = Dims(filter), outputs = Dims(output);
  cmsis_nn_context scratch;  // its size is left unset, as TFLM's kernels leave some fields
  scratch.buf = context->GetScratchBuffer(context, data->scratch);
  const cmsis_nn_conv_params parameters{5, -3, {1, 1}, {filters.w / 2, filters.h / 2}, {1, 1}, -128, 127};
  const cmsis_nn_per_channel_quant_params quantisation{data->multipliers, data->shifts};
  arm_convolve_wrapper_s8(&scratch, &parameters, &quantisation, &inputs, input->data.int8, &filters, filter->data.int8, &outputs,
                          static_cast<int32_t*>(Input(context, node, 2)->data.data), &outputs, output->data.int8);
  return kTfLiteOk;
}

TfLiteStatus EvalDense(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteEvalTensor* weights = Input(context, node, 1);
  const int channels = weights->dims->data[0], depth = weights->dims->data[1];
  const cmsis_nn_dims inputs{1, 1, 1, depth}, filters{depth, 1, 1, channels}, outputs{1, 1, 1, channels};
  const cmsis_nn_context scratch{};
  const cmsis_nn_fc_params parameters{2, 0, 1, -128, 127};
  const cmsis_nn_per_tensor_quant_params quantisation{1500000001, -10};
  arm_fully_connected_s8(&scratch, &parameters, &quantisation, &inputs, Input(context, node)->data.int8, &filters, weights->data.int8,
                         &outputs, static_cast<int32_t*>(Input(context, node, 2)->data.data), &outputs, Output(context, node)->data.int8);
  return kTfLiteOk;
}

TfLiteStatus EvalReshape(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteEvalTensor *input = Input(context, node), *output = Output(context, node);
  if (input->data.data != output->data.data) memcpy(output->data.data, input->data.data, Bytes(input));
  return kTfLiteOk;
}

}  // namespace

TFLMRegistration Register_CONV_2D() { return {nullptr, Prepare, Eval}; }
TFLMRegistration Register_FULLY_CONNECTED() { return {nullptr, nullptr, EvalDense}; }
TFLMRegistration Register_RESHAPE() { return {nullptr, nullptr, EvalReshape}; }

}  // namespace tflite
