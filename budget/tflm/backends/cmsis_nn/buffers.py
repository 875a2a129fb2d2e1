"""The working buffers that CMSIS-NN asks for, by core and compiler."""

import math

from budget.model.graph import Node
from budget.target import Target, round_up
from budget.tflm.abi import tensor_bytes
from budget.tflm.ops import convolution, dense
from budget.tflm.window import Axis, window

_ARMCLANG = "Arm Compiler 6 takes another path through CMSIS-NN"


def _some(*sizes: int) -> list[int]:
    """Return the sizes that are not zero, since most kernels make no request for an empty buffer."""
    return [size for size in sizes if size]


def _armclang_dsp(target: Target) -> bool:
    return target.compiler == "armclang" and target.simd == "dsp"


def _columns(length: int, target: Target) -> int:
    """Return the bytes of the general int8 convolution's im2col buffer."""
    return 4 * round_up(length, 16 if target.simd == "mve" else 4)


def is_pointwise(height: Axis, width: Axis) -> bool:
    """Whether a filter is 1x1, with no dilation and no padding. Any stride will do."""
    return all(axis.filter == 1 and axis.dilation == 1 and not axis.padding for axis in (height, width))


def is_3x3(height: Axis, width: Axis) -> bool:
    """Whether the depthwise routine for 3x3 filters takes a filter of this size and padding."""
    return all(axis.filter == 3 and axis.padding <= 1 for axis in (height, width))


def is_one_row(height: Axis, width: Axis) -> bool:
    """Whether the input and the filter have a single row, with no dilation along it."""
    return height.size == 1 and height.filter == 1 and width.dilation == 1


def _one_row(width: Axis, depth: int) -> int | None:
    """Return the bytes of the MVE 1xN convolution's buffer.

    Returns None where the padding leaves the layer to the general convolution.
    """
    total = (width.output - 1) * width.stride + width.filter - width.size
    odd = total % 2 if total >= 0 else -(total % 2)  # C's remainder
    left, right = (
        max(1, -(-pad // width.stride)) if pad else 0 for pad in (width.padding, width.padding + odd)
    )
    if left + right > width.output:
        return None
    return depth * max(width.filter + width.padding, width.filter - 1 + (right if odd else width.padding))


def conv_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a CONV_2D, in bytes: at most one, for the routine that it selects."""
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
        and is_one_row(height, width)
        and not is_grouped
        and width.stride * depth % 4 == 0
    ):
        size = _one_row(width, depth)
        if size is not None:
            return _some(size)
    return [_columns(length, target)]


def _runs_as_conv(node: Node, target: Target) -> bool:
    """Whether a depthwise convolution is turned into an ordinary one, as it is on MVE for one channel."""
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
    """Return the scratch requests of a DEPTHWISE_CONV_2D, in bytes. Only int8 makes any."""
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
    if node.input(1).type == "int8" and (target.simd == "plain" or is_3x3(height, width)):
        return []
    return [2 * area * depth]


def depthwise_doubt(node: Node, target: Target) -> str | None:
    """Return why the scratch of a DEPTHWISE_CONV_2D is not certain. None if it is."""
    if node.input(0).type == "int8" and _runs_as_conv(node, target):
        height, width = window(node)
        if is_one_row(height, width) and not is_pointwise(height, width):
            return "TFLM sizes this scratch buffer from an uninitialised stride, so the largest size is used"
    return armclang_doubt(node, target)


def armclang_doubt(node: Node, target: Target) -> str | None:
    """Return the doubt about an int8 node's scratch under Arm Compiler 6. None in any other case."""
    return _ARMCLANG if target.compiler == "armclang" and node.output.type == "int8" else None


def _is_int8_dense(node: Node) -> bool:
    return node.input(0).type == node.input(1).type == "int8"


def dense_as_conv(node: Node) -> bool:
    """Whether a FULLY_CONNECTED runs as a 1x1 convolution."""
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
    """Return what a FULLY_CONNECTED keeps in the tail: any per-channel scales, and on MVE its sums."""
    sums = _dense_sums(node, target) if _keeps_dense_sums(node, target) else 0
    return dense.dense_scales(node, target) + _some(sums)


def dense_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a FULLY_CONNECTED, in bytes.

    They are for its one scale spread over the channels, for Arm Compiler 6's buffer, and for the sums that
    are not kept in the tail.
    """
    return _some(
        8 * node.output.shape[-1] if dense_spreads_scale(node) else 0,
        4 * node.input(1).shape[-1] if dense_as_conv(node) and _armclang_dsp(target) else 0,
        0 if _keeps_dense_sums(node, target) else _dense_sums(node, target),
    )


def average_pool_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch request of a quantised AVERAGE_POOL_2D: a sum for each channel, with DSP only."""
    return [4 * node.output.shape[3]] if target.simd == "dsp" and node.output.type != "float32" else []


def svdf_sums(node: Node, target: Target, built_for: str) -> list[int]:
    """Return the size of an int8 SVDF's sums on MVE, if CMSIS-NN is built for this goal. Empty otherwise."""
    is_needed = target.simd == "mve" and node.output.type == "int8" and target.cmsis_nn_for == built_for
    return [4 * node.input(1).shape[0]] if is_needed else []


def transposes_as_conv(node: Node) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a convolution with its filter reversed."""
    return max(node.option("stride_h"), node.option("stride_w")) <= 2 and node.input(1).shape[3] > 16


def rolling_buffer(node: Node, last_stride: int) -> int:
    """Return the bytes of an int8 TRANSPOSE_CONV's sums.

    The last input of a row is given at least `last_stride` columns.
    """
    channels, height, width, _ = node.input(1).shape
    row = (node.input(2).shape[2] - 1) * node.option("stride_w") + max(width, last_stride)
    return 4 * channels * row * max(height, node.option("stride_h"))


def transpose_conv_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a TRANSPOSE_CONV, in bytes.

    For int8, two requests are always made, even when the second is empty.
    """
    if node.output.type != "int8":
        return convolution.transpose_conv_scratch(node, target)
    if transposes_as_conv(node):
        return [_columns(math.prod(node.input(1).shape[1:]), target), node.input(1).count]
    # The request really does use the height's stride, where the kernel uses the width's.
    return [rolling_buffer(node, node.option("stride_h")), 0]


def batch_matmul_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch request of an int8 BATCH_MATMUL: a sum for each column, on MVE only."""
    return [4 * node.output.shape[-1]] if target.simd == "mve" and node.output.type == "int8" else []


def lstm_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of an LSTM: the reference kernel's four for float, or else three."""
    sizes = dense.lstm_scratch(node, target)
    return sizes if node.output.type == "float32" else sizes[:3]


def lstm_sums(node: Node, target: Target) -> list[int]:
    """Return what a quantised LSTM keeps in the tail: a sum per row of each weight matrix.

    The sums have the type of the bias.
    """
    return [] if node.output.type == "float32" else [tensor_bytes(node.input(dense.LSTM_BIASES[0]))] * 8
