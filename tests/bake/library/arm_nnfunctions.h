#pragma once
#include "arm_nn_types.h"

extern "C" {
arm_cmsis_nn_status arm_convolve_wrapper_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_conv_params* conv_params,
    const cmsis_nn_per_channel_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data);
arm_cmsis_nn_status arm_convolve_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_conv_params* conv_params,
    const cmsis_nn_per_channel_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data);
arm_cmsis_nn_status arm_fully_connected_s8(
    const cmsis_nn_context* ctx, const cmsis_nn_fc_params* fc_params,
    const cmsis_nn_per_tensor_quant_params* quant_params,
    const cmsis_nn_dims* input_dims, const int8_t* input_data, const cmsis_nn_dims* filter_dims,
    const int8_t* filter_data, const cmsis_nn_dims* bias_dims, const int32_t* bias_data,
    const cmsis_nn_dims* output_dims, int8_t* output_data);
void arm_relu_f32(float* data, int32_t size);
}
