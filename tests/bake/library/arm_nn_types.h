// The structures that routines.cc is given, under the names that CMSIS-NN has for them.
#pragma once
#include <cstdint>

enum arm_cmsis_nn_status { kSuccess };
struct cmsis_nn_context { void* buf; int32_t size; };
struct cmsis_nn_dims { int32_t n, h, w, c; };
struct cmsis_nn_conv_params { int32_t input_offset, output_offset, stride[2], padding[2], dilation[2], least, most; };
struct cmsis_nn_fc_params { int32_t input_offset, filter_offset, output_offset, least, most; };
struct cmsis_nn_per_channel_quant_params { int32_t *multiplier, *shift; };
struct cmsis_nn_per_tensor_quant_params { int32_t multiplier, shift; };
