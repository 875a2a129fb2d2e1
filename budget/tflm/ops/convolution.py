"""Convolutions and pools."""

import math

from budget.model.graph import Node, Tensor
from budget.structures import OPTIONS
from budget.target import Target
from budget.tflm.checks import expect_count, expect_quantization, expect_quantized, expect_rank, expect_shape
from budget.tflm.kernel import (
    FIX_QUANTIZATION,
    Access,
    Allocations,
    Kernel,
    Shape,
    Sizes,
    at,
    require,
    with_pointers,
)
from budget.tflm.window import window

_FLOAT_AND_INT8 = "float32 float32 float32? -> float32; int8 int8|int4 int32? -> int8"
WEIGHTED_SIGNATURE = f"{_FLOAT_AND_INT8}; int16 int8 int32|int64? -> int16"
_CONV_DATA = with_pointers(56, 2, padding=4)
TWICE = "all i0 i1 o0"


def check_scales(weights: Tensor, channels: int) -> None:
    """Refuse quantised weights unless they have one scale, or one per output channel."""
    count, dimension = len(weights.scales), weights.quantized_dimension
    require(weights.is_quantized, f"{weights} is {weights.type} with no scale", FIX_QUANTIZATION)
    require(
        count == 1
        or (count == channels and 0 <= dimension < weights.rank and weights.shape[dimension] == count),
        f"{weights} has {count} scales along dimension {dimension}, for {channels} output channels",
        FIX_QUANTIZATION,
    )


def unpacked_weights(node: Node, target: Target) -> list[int]:
    """Return the scratch request in which int4 weights are unpacked to a byte each. Empty for other types."""
    return [node.input(1).count] if node.input(1).type == "int4" else []


def _slid_shape(node: Node, channels: int | None = None) -> Shape:
    height, width = window(node)
    shape = node.input(0).shape
    return (shape[0], height.output, width.output, shape[3] if channels is None else channels)


def _check_weights(node: Node, data: Tensor, bias: Tensor | None, channels: int) -> None:
    if bias:
        expect_count(bias, channels)
    if data.type != "float32":
        expect_quantized(data, node.output)
        check_scales(node.input(1), channels)


def _check_conv(node: Node) -> None:
    window(node)
    channels, _, _, depth = node.input(1).shape
    expect_shape(node.output, _slid_shape(node, channels), exact=True)
    have = node.input(0).shape[3]
    require(
        0 < depth <= have and have % depth == 0 and channels % (have // depth) == 0,
        f"shapes do not agree: {node.input(0)} has {have} channels, and {node.input(1)} is for {depth}",
    )
    _check_weights(node, node.input(0), node.optional(2), channels)


def _check_depthwise(node: Node) -> None:
    window(node)
    require(
        len(node.operands) == len(node.inputs),
        "its bias is listed as left out, which TFLM's kernel crashes on",
        "Give the layer a bias.",
    )
    channels = node.input(0).shape[3] * node.option("depth_multiplier")
    expect_shape(node.input(1), (1, *node.input(1).shape[1:3], channels), exact=True)
    expect_shape(node.output, _slid_shape(node, channels), exact=True)
    _check_weights(node, node.input(0), node.optional(2), channels)


def _check_transpose_conv(node: Node) -> None:
    weights, data = node.input(1), node.input(2)
    for tensor in (weights, data, node.output):
        expect_rank(tensor, 4)
    require(min(node.option("stride_h"), node.option("stride_w")) > 0, "a stride is not positive")
    expect_shape(data, (*data.shape[:3], weights.shape[3]), exact=True)
    expect_shape(node.output, (data.shape[0], *node.output.shape[1:3], weights.shape[0]), exact=True)
    _check_weights(node, data, node.optional(3), weights.shape[0])


def _check_pool(node: Node) -> None:
    expect_shape(node.output, _slid_shape(node), exact=True)
    if node.output.type != "float32":
        expect_quantization(node.output, node.input(0).scale, node.input(0).zero_point, tolerance=1e-6)


def per_channel(dimension: int, for_float: bool = True) -> Sizes:
    """Return the rule for a multiplier and a shift for each output channel.

    The channels are this dimension of the weights. Without `for_float`, a float node takes none.
    """

    def sizes(node: Node, target: Target) -> list[int]:
        is_needed = for_float or node.output.type != "float32"
        return [4 * node.input(1).shape[dimension]] * 2 if is_needed else []

    return sizes


def transpose_conv_views(node: Node) -> str:
    """Return the temporary tensors that a TRANSPOSE_CONV's Prepare makes, in the words of `views`."""
    return "i1 i2 o0" if node.output.type == "float32" else "i1 i2 o0 i1 i2 i3 o0"


def transpose_conv_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a quantised TRANSPOSE_CONV: its sums, and an int16 bias as int64."""
    if node.output.type == "int8":
        return [4 * node.output.count]
    if node.output.type == "int16":
        sizes, bias = [8 * node.output.count], node.optional(3)
        if bias and bias.type == "int16":
            sizes.append(8 * bias.count)
        return sizes
    return []


def _pool(method: str) -> Kernel:
    return Kernel(
        method, "T -> T for float32 int8 int16", Allocations(32), OPTIONS["Pool"], checks=(_check_pool,)
    )


KERNELS = {
    "CONV_2D": Kernel(
        "AddConv2D",
        WEIGHTED_SIGNATURE,
        Allocations(_CONV_DATA, TWICE, persistent=per_channel(0), scratch=unpacked_weights),
        OPTIONS["Conv"],
        checks=(_check_conv,),
        access=Access(unscaled=at(2)),
        macs=lambda node: node.output.count * math.prod(node.input(1).shape[1:]),
    ),
    "DEPTHWISE_CONV_2D": Kernel(
        "AddDepthwiseConv2D",
        f"{_FLOAT_AND_INT8}; int16 int8 int64? -> int16",
        Allocations(_CONV_DATA, TWICE, persistent=per_channel(3), scratch=unpacked_weights),
        OPTIONS["DepthwiseConv"],
        checks=(_check_depthwise,),
        access=Access(unscaled=at(2)),
        macs=lambda node: node.output.count * math.prod(node.input(1).shape[1:3]),
    ),
    "TRANSPOSE_CONV": Kernel(
        "AddTransposeConv",
        "* float32 float32 float32? -> float32; * int8 int8 int32? -> int8;"
        "* int8 int16 int16|int64? -> int16",
        Allocations(
            init=with_pointers(72, 2),
            views=transpose_conv_views,
            persistent=per_channel(0),
            scratch=transpose_conv_scratch,
        ),
        OPTIONS["TransposeConv"],
        checks=(_check_transpose_conv,),
        access=Access(unscaled=at(3)),
        macs=lambda node: node.input(2).count * math.prod(node.input(1).shape[:3]),
    ),
    "AVERAGE_POOL_2D": _pool("AddAveragePool2D"),
    "MAX_POOL_2D": _pool("AddMaxPool2D"),
    "L2_POOL_2D": Kernel("AddL2Pool2D", "float32 -> float32", options=OPTIONS["Pool"], reshape=_slid_shape),
}
