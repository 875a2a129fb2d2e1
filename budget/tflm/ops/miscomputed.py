"""Nodes that CMSIS-NN's kernels run without complaint, and get wrong."""

import math

from budget.model import Node
from budget.target import round_up
from budget.tflm import cmsis_nn
from budget.tflm.checks import constant
from budget.tflm.kernel import require
from budget.tflm.window import transposed_window

_OR_REFERENCE = "or use the reference kernels."
# What each fused activation lets through, by its number in the schema: RELU, RELU_N1_TO_1 and RELU6.
_ACTIVATION_RANGES = {1: (0.0, math.inf), 2: (-1.0, 1.0), 3: (0.0, 6.0)}


def check_groups(node: Node) -> None:
    """Only the int8 kernel knows of groups, and it steps through the bias even where there is none."""
    data, weights = node.input(0), node.input(1)
    if data.type == "float32" or weights.shape[3] == data.shape[3]:
        return
    require(
        data.type == weights.type == "int8",
        f"{weights} is for a grouped convolution, which CMSIS-NN computes wrongly unless it is all int8",
        f"Quantise it to int8, {_OR_REFERENCE}",
    )
    require(
        node.optional(2),
        f"{weights} is for a grouped convolution, which CMSIS-NN computes wrongly without a bias",
        f"Give the layer a bias, {_OR_REFERENCE}",
    )


def check_ignored_activation(node: Node) -> None:
    """The converter usually scales an int8 output so that saturation does the activation's work."""
    result, bounds = node.output, _ACTIVATION_RANGES.get(node.option("fused_activation_function"))
    if result.type == "float32" or bounds is None:
        return
    most = 127 if result.type == "int8" else 32767
    low, high = (result.zero_point + bound / result.scale for bound in bounds)
    require(
        low < -most - 0.5 and high > most - 0.5,
        f"CMSIS-NN's kernel ignores the fused activation, so {result} would be wrong",
        f"Quantise it to int8 with the converter, {_OR_REFERENCE}",
    )


def check_rolling_buffer(node: Node) -> None:
    """The int8 transposed convolution sums a few rows at a time in a scratch buffer."""
    if node.output.type != "int8" or cmsis_nn.transposes_as_conv(node):
        return
    height, width = transposed_window(node)
    require(
        height.padding % height.stride == 0,
        f"CMSIS-NN's kernel leaves rows of {node.output} out when the padding at the top ({height.padding}) "
        f"is not a multiple of the stride ({height.stride})",
        f"Use a filter height of {height.stride + 1} or 'valid' padding, {_OR_REFERENCE}",
    )
    require(
        height.padding <= node.input(2).shape[1] * height.stride,
        f"CMSIS-NN's kernel writes the wrong rows of {node.output} when the padding is taller than the input",
        f"Use a lower filter, {_OR_REFERENCE}",
    )
    needed, requested = (cmsis_nn.rolling_buffer(node, axis.stride) for axis in (width, height))
    require(
        needed <= round_up(requested, 16),
        f"CMSIS-NN's kernel overruns its scratch buffer when {node.input(1)} is narrower than the stride",
        f"Use a filter width of at least {width.stride}, {_OR_REFERENCE}",
    )


def check_identity_transpose(node: Node) -> None:
    data = node.input(0)
    require(
        data.type != "int8" or constant(node, 1) != (0, 1) or 1 in data.shape,
        f"CMSIS-NN's kernel swaps the two axes of {data}, although the permutation keeps them",
        f"Remove the op, {_OR_REFERENCE}",
    )
