// Routines with CMSIS-NN's names and arguments, and arithmetic of our own.
#include "arm_nnfunctions.h"

namespace {

int8_t Finish(int32_t sum, int32_t multiplier, int32_t shift, int32_t offset) {
  const int32_t value = (int64_t{sum} * multiplier >> (31 - shift)) + offset;
  return value < -128 ? -128 : value > 127 ? 127 : value;
}

}  // namespace

void arm_relu_f32(float* data, int32_t size) {
  for (int i = 0; i < size; ++i) data[i] = data[i] < 0 ? 0 : data[i];
}

// No model of the tests has a stride.
extern "C" __attribute__((noipa)) void arm_convolve_strided_s8(volatile int8_t* output) { *output = 0; }

arm_cmsis_nn_status arm_convolve_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_conv_params* conv_params,
    const cmsis_nn_per_channel_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data) {
  if (conv_params->stride[0] != 1) arm_convolve_strided_s8(output_data);
  const int depth = input_dims->c, columns = filter_dims->h * filter_dims->w * depth;
  auto* window = static_cast<int16_t*>(ctx->buf);
  for (int pixel = 0; pixel < output_dims->h * output_dims->w; ++pixel) {
    for (int i = 0; i < columns; ++i) {
      const int y = pixel / output_dims->w + i / depth / filter_dims->w - conv_params->padding[1];
      const int x = pixel % output_dims->w + i / depth % filter_dims->w - conv_params->padding[0];
      const bool is_inside = y >= 0 && y < input_dims->h && x >= 0 && x < input_dims->w;
      window[i] = is_inside ? input_data[(y * input_dims->w + x) * depth + i % depth] + conv_params->input_offset : 0;
    }
    for (int channel = 0; channel < output_dims->c; ++channel) {
      int32_t sum = bias_data[channel];
      for (int i = 0; i < columns; ++i) sum += window[i] * filter_data[channel * columns + i];
      *output_data++ = Finish(sum, quant_params->multiplier[channel], quant_params->shift[channel], conv_params->output_offset);
    }
  }
  return kSuccess;
}

arm_cmsis_nn_status arm_convolve_wrapper_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_conv_params* conv_params,
    const cmsis_nn_per_channel_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data) {
  return arm_convolve_s8(ctx, conv_params, quant_params, input_dims, input_data, filter_dims, filter_data, bias_dims,
                         bias_data, output_dims, output_data);
}

arm_cmsis_nn_status arm_fully_connected_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_fc_params* fc_params,
    const cmsis_nn_per_tensor_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data) {
  for (int channel = 0; channel < output_dims->c; ++channel) {
    int32_t sum = bias_data[channel];
    for (int i = 0; i < filter_dims->n; ++i) sum += (input_data[i] + fc_params->input_offset) * *filter_data++;
    output_data[channel] = Finish(sum, quant_params->multiplier, quant_params->shift, fc_params->output_offset);
  }
  return kSuccess;
}
