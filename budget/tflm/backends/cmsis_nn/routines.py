"""Which of CMSIS-NN's int8 routines a node's shapes select, on a core with DSP and without Helium."""

from budget.model.graph import Node
from budget.target import Target
from budget.tflm.backends.cmsis_nn.buffers import is_3x3, is_one_row, is_plain_depthwise, is_pointwise
from budget.tflm.window import window

GENERAL = "arm_convolve_s8"
ROW = "arm_convolve_1_x_n_s8"
POINTWISE = "arm_convolve_1x1_s8_fast"
STRIDED_POINTWISE = "arm_convolve_1x1_s8"
GROUPED = "arm_nn_mat_mult_kernel_row_offset_s8_s16"
UNGROUPED = "arm_nn_mat_mult_kernel_s8_s16"

# The builds that take these paths: for the preprocessor, and in words.
CONDITION = (
    "defined(__ARM_FEATURE_DSP) && !defined(__ARM_FEATURE_MVE) && "
    "defined(__GNUC__) && !defined(__ARMCC_VERSION)"
)
BUILD = "CMSIS-NN on a core with DSP and without Helium, built by GCC or Clang"
# The files that choose among the routines.
SOURCES = {
    "micro/cmsis_nn/conv.cc": "49de3e358ae1",
    "micro/cmsis_nn/depthwise_conv.cc": "042995b8a37f",
    "micro/cmsis_nn/pooling.cc": "36851af2d6ea",
    "cmsis/Include/arm_nnsupportfunctions.h": "21214d6329a8",
    "cmsis/Source/ConvolutionFunctions/arm_convolve_wrapper_s8.c": "441e6291d2a5",
    "cmsis/Source/ConvolutionFunctions/arm_convolve_1_x_n_s8.c": "8295df85850a",
    "cmsis/Source/ConvolutionFunctions/arm_convolve_s8.c": "4f1ffe8fec38",
    "cmsis/Source/ConvolutionFunctions/arm_depthwise_conv_wrapper_s8.c": "1d6445777334",
    "cmsis/Source/ConvolutionFunctions/arm_depthwise_conv_s8_opt.c": "c1120c801f55",
}


def is_known(target: Target) -> bool:
    """Whether the choice of routines is known for a target. Other cores and compilers take other paths."""
    return target.simd == "dsp" and target.compiler == "gcc"


def convolution(node: Node) -> tuple[str, ...]:
    """Return the routines that an int8 CONV_2D passes through."""
    height, width = window(node)
    depth = node.input(0).shape[3]
    if node.input(1).shape[3] != depth:
        return GENERAL, GROUPED
    if is_pointwise(height, width):
        return (POINTWISE if height.stride == width.stride == 1 else STRIDED_POINTWISE,)
    is_row = is_one_row(height, width) and width.stride * depth % 4 == 0
    return (ROW, GENERAL, UNGROUPED) if is_row else (GENERAL, UNGROUPED)


def depthwise(node: Node) -> tuple[str, ...]:
    """Return the routine of an int8 DEPTHWISE_CONV_2D."""
    if not is_plain_depthwise(node):
        return ("arm_depthwise_conv_s8",)
    return ("arm_depthwise_conv_3x3_s8" if is_3x3(*window(node)) else "arm_depthwise_conv_s8_opt",)
