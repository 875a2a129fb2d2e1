"""The working buffers that CMSIS-NN asks for, by core and compiler."""

import math

from budget.model.graph import Node
from budget.target import Target, round_up
from budget.tflm.abi import tensor_bytes
from budget.tflm.ops import convolution, dense
from budget.tflm.window import Axis, window

_ARMCLANG = "Arm Compiler 6 takes another path through CMSIS-NN"


def _some(*sizes: int) -> list[int]:
    """Most kernels make no request for an empty buffer."""
    return [size for size in sizes if size]


def _armclang_dsp(target: Target) -> bool:
    return target.compiler == "armclang" and target.simd == "dsp"


def _columns(length: int, target: Target) -> int:
    """The im2col buffer of the general int8 convolution."""
    return 4 * round_up(length, 16 if target.simd == "mve" else 4)


def is_pointwise(height: Axis, width: Axis) -> bool:
    return all(axis.filter == 1 and axis.dilation == 1 and not axis.padding for axis in (height, width))


def _is_one_row(height: Axis, width: Axis) -> bool:
    return height.size == 1 and height.filter == 1 and width.dilation == 1


def _one_row(width: Axis, depth: int) -> int | None:
    """The buffer of the MVE 1xN convolution; None where the padding leaves it to the general one."""
    total = (width.output - 1) * width.stride + width.filter - width.size
    odd = total % 2 if total >= 0 else -(total % 2)  # C's remainder
    left, right = (
        max(1, -(-pad // width.stride)) if pad else 0 for pad in (width.padding, width.padding + odd)
    )
    if left + right > width.output:
        return None
    return depth * max(width.filter + width.padding, width.filter - 1 + (right if odd else width.padding))


def conv_scratch(node: Node, target: Target) -> list[int]:
    height, width = window(node)
    kind, depth = node.input(0).type, node.input(0).shape[3]
    length = height.filter * width.filter * depth
    if kind == "float32":
        return []
    if kind == "int16":
        return [8 * round_up(length, 8) if target.simd == "mve" else 4 * length]
    is_grouped = node.input(1).shape[3] != depth
    if is_pointwise(height, width) and not is_grouped:
        return [4 * depth] if _armclang_dsp(target) and height.stride == width.stride == 1 else []
    if (
        target.simd == "mve"
        and _is_one_row(height, width)
        and not is_grouped
        and width.stride * depth % 4 == 0
    ):
        size = _one_row(width, depth)
        if size is not None:
            return _some(size)
    return [_columns(length, target)]


def _runs_as_conv(node: Node, target: Target) -> bool:
    """On MVE, a depthwise convolution of one channel is turned into an ordinary one."""
    threshold = 8 if target.compiler == "armclang" else 1
    return (
        target.simd == "mve"
        and node.input(1).type == "int8"
        and node.input(0).shape[3] == 1
        and node.output.shape[3] > threshold
    )


def is_plain_depthwise(node: Node) -> bool:
    """Whether one of the optimised depthwise kernels applies."""
    batch, _, _, depth = node.input(0).shape
    return depth == node.output.shape[3] and batch == 1 and all(axis.dilation == 1 for axis in window(node))


def depthwise_scratch(node: Node, target: Target) -> list[int]:
    if node.input(0).type != "int8":
        return []
    height, width = window(node)
    area, depth, channels = height.filter * width.filter, node.input(0).shape[3], node.output.shape[3]
    if _runs_as_conv(node, target):
        return [(0 if is_pointwise(height, width) else _columns(area, target)) + area * channels]
    if not is_plain_depthwise(node):
        return []
    if target.simd == "mve":
        return [496 * area]
    is_3x3 = all(axis.filter == 3 and axis.padding <= 1 for axis in (height, width))
    if node.input(1).type == "int8" and (target.simd == "plain" or is_3x3):
        return []
    return [2 * area * depth]


def depthwise_doubt(node: Node, target: Target) -> str | None:
    if node.input(0).type == "int8" and _runs_as_conv(node, target):
        height, width = window(node)
        if _is_one_row(height, width) and not is_pointwise(height, width):
            return "TFLM sizes this scratch buffer from an uninitialised stride, so the largest size is used"
    return armclang_doubt(node, target)


def armclang_doubt(node: Node, target: Target) -> str | None:
    return _ARMCLANG if target.compiler == "armclang" and node.output.type == "int8" else None


def _is_int8_dense(node: Node) -> bool:
    return node.input(0).type == node.input(1).type == "int8"


def dense_as_conv(node: Node) -> bool:
    return _is_int8_dense(node) and node.output.rank > 2 and node.input(1).shape[-1] % 4 == 0


def dense_spreads_scale(node: Node) -> bool:
    """Whether a FULLY_CONNECTED node copies its one scale into a per-channel scratch buffer."""
    return dense_as_conv(node) and len(node.input(1).scales) <= 1


def _dense_sums(node: Node, target: Target) -> int:
    is_needed = target.simd == "mve" and _is_int8_dense(node) and not dense_as_conv(node)
    return 4 * node.output.shape[-1] if is_needed else 0


def _keeps_dense_sums(node: Node, target: Target) -> bool:
    return target.cmsis_nn_for == "speed" and all(tensor.is_constant for tensor in node.operands[1:])


def dense_persistent(node: Node, target: Target) -> list[int]:
    sums = _dense_sums(node, target) if _keeps_dense_sums(node, target) else 0
    return dense.dense_scales(node, target) + _some(sums)


def dense_scratch(node: Node, target: Target) -> list[int]:
    return _some(
        8 * node.output.shape[-1] if dense_spreads_scale(node) else 0,
        4 * node.input(1).shape[-1] if dense_as_conv(node) and _armclang_dsp(target) else 0,
        0 if _keeps_dense_sums(node, target) else _dense_sums(node, target),
    )


def average_pool_scratch(node: Node, target: Target) -> list[int]:
    return [4 * node.output.shape[3]] if target.simd == "dsp" and node.output.type != "float32" else []


def svdf_sums(node: Node, target: Target, built_for: str) -> list[int]:
    is_needed = target.simd == "mve" and node.output.type == "int8" and target.cmsis_nn_for == built_for
    return [4 * node.input(1).shape[0]] if is_needed else []


def transposes_as_conv(node: Node) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a convolution with its filter reversed."""
    return max(node.option("stride_h"), node.option("stride_w")) <= 2 and node.input(1).shape[3] > 16


def rolling_buffer(node: Node, last_stride: int) -> int:
    """The sums of an int8 TRANSPOSE_CONV, if the last input of a row takes at least `last_stride` columns."""
    channels, height, width, _ = node.input(1).shape
    row = (node.input(2).shape[2] - 1) * node.option("stride_w") + max(width, last_stride)
    return 4 * channels * row * max(height, node.option("stride_h"))


def transpose_conv_scratch(node: Node, target: Target) -> list[int]:
    """For int8, two requests are always made, even when the second is empty."""
    if node.output.type != "int8":
        return convolution.transpose_conv_scratch(node, target)
    if transposes_as_conv(node):
        return [_columns(math.prod(node.input(1).shape[1:]), target), node.input(1).count]
    # The request really does use the height's stride, where the kernel uses the width's.
    return [rolling_buffer(node, node.option("stride_h")), 0]


def batch_matmul_scratch(node: Node, target: Target) -> list[int]:
    return [4 * node.output.shape[-1]] if target.simd == "mve" and node.output.type == "int8" else []


def lstm_scratch(node: Node, target: Target) -> list[int]:
    return dense.lstm_scratch(node, target)[: None if node.output.type == "float32" else 3]


def lstm_sums(node: Node, target: Target) -> list[int]:
    """One sum per row of each weight matrix, in the type of the bias."""
    return [] if node.output.type == "float32" else [tensor_bytes(node.input(dense.LSTM_BIASES[0]))] * 8
