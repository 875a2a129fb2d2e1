"""Conditions on shapes and quantisation that many kernels share.

They run many times for each node, so most of them build their message only after they have failed.
"""

import itertools
import math
from collections.abc import Iterable, Sequence

from budget.model.graph import Node, Tensor
from budget.tflm.kernel import FIX_QUANTIZATION, FIX_SHAPES, Check, Refusal, Shape, require

MAX_RANK = 6  # of RuntimeShape, which nearly every kernel uses
# What each fused activation lets through, by its number in the schema: RELU, RELU_N1_TO_1 and RELU6.
ACTIVATION_RANGES = {1: (0.0, math.inf), 2: (-1.0, 1.0), 3: (0.0, 6.0)}
FIX_RANK = "Reshape around the op to use fewer dimensions."


def expect_shape(tensor: Tensor, shape: Sequence[int], exact: bool = False) -> None:
    """Refuse a tensor that does not have this shape.

    Most kernels only walk the elements, so dimensions of 1 are ignored unless `exact`.
    """
    agree = tensor.shape == tuple(shape) or (
        not exact and [d for d in tensor.shape if d != 1] == [d for d in shape if d != 1]
    )
    if not agree:
        raise Refusal(f"shapes do not agree: {tensor} is {list(tensor.shape)}, and must be {list(shape)}")


def expect_rank(tensor: Tensor, least: int, most: int | None = None) -> None:
    """Refuse a tensor unless it has `least` to `most` dimensions, or without `most` exactly `least`."""
    most = least if most is None else most
    if least <= tensor.rank <= most:
        return
    if least == most:
        wanted = f"{least}"
    elif least:
        wanted = f"{least} to {most}"
    else:
        wanted = f"at most {most}"
    fault = f"{tensor} has {tensor.rank} dimensions, and this kernel takes {wanted}"
    raise Refusal(fault, FIX_RANK if tensor.rank > most else FIX_SHAPES)


def expect_count(tensor: Tensor, count: int) -> None:
    """Refuse a tensor that does not have exactly so many elements."""
    if tensor.count != count:
        raise Refusal(f"shapes do not agree: {tensor} has {tensor.count:,} elements, and must have {count:,}")


def axis_of(value: int, rank: int) -> int:
    """Return an axis as counted from the front. Refuses one that a tensor of this rank does not have."""
    require(-rank <= value < rank, f"axis {value} is outside a tensor of {rank} dimensions")
    return value % rank


def constant(node: Node, position: int) -> tuple[int, ...]:
    """Return the integers in an input that the kernel's entry lists under `constants`."""
    return node.input(position).integers() or ()


def broadcast(shapes: Iterable[Shape]) -> Shape:
    """Return the shape that these broadcast to. Refuses shapes that do not agree."""
    shapes = list(shapes)
    result = []
    for sizes in itertools.zip_longest(*(reversed(shape) for shape in shapes), fillvalue=1):
        distinct = set(sizes) - {1}
        if len(distinct) > 1:
            raise Refusal(f"shapes do not agree: {' and '.join(str(list(s)) for s in shapes)}")
        result.append(distinct.pop() if distinct else 1)
    return tuple(reversed(result))


def max_rank(most: int, only: str | None = None) -> Check:
    """Return a check that no input or output has more than `most` dimensions.

    With `only`, it applies just to nodes whose output has that type.
    """

    def check(node: Node) -> None:
        if only in (None, node.output.type):
            for tensor in node.operands + node.outputs:
                expect_rank(tensor, 0, most)

    return check


def same_shape(node: Node) -> None:
    """Refuse an output whose shape is not the first input's, ones aside, or that is above MAX_RANK."""
    expect_rank(node.output, 0, MAX_RANK)
    expect_shape(node.output, node.input(0).shape)


def exact_shape(node: Node) -> None:
    """Refuse an output whose shape is not exactly the first input's."""
    expect_shape(node.output, node.input(0).shape, exact=True)


def broadcasts(node: Node) -> None:
    """Refuse an output whose shape is not what the inputs broadcast to, or that is above MAX_RANK."""
    expect_rank(node.output, 0, MAX_RANK)
    expect_shape(node.output, broadcast(tensor.shape for tensor in node.operands))


def no_activation(node: Node) -> None:
    """Refuse a node that has a fused activation."""
    require(
        not node.option("fused_activation_function"),
        "this kernel takes no fused activation",
        "Make the activation an op of its own.",
    )


def expect_quantized(*tensors: Tensor) -> None:
    """Refuse any of these tensors that has no positive scale."""
    for tensor in tensors:
        if not tensor.scale > 0:
            raise Refusal(f"{tensor} is {tensor.type} with no scale", FIX_QUANTIZATION)


def expect_quantization(
    tensor: Tensor, scale: float | None, zero_point: int | None, tolerance: float = 0.0
) -> None:
    """Refuse a tensor that lacks this scale, within `tolerance`, or this zero point. None allows any."""
    if scale is not None and not abs(tensor.scale - scale) <= tolerance:  # which a NaN fails too
        fault = f"{tensor} has the scale {tensor.scale:.9g}, and this kernel needs {scale:.9g}"
        raise Refusal(fault, FIX_QUANTIZATION)
    if zero_point not in (None, tensor.zero_point):
        fault = f"{tensor} has the zero point {tensor.zero_point}, and this kernel needs {zero_point}"
        raise Refusal(fault, FIX_QUANTIZATION)


def quantized(node: Node) -> None:
    """Refuse an int8 or int16 node unless its first input and its output have scales.

    This is for kernels that rescale: they divide by those scales.
    """
    if node.output.type in ("int8", "int16"):
        expect_quantized(node.input(0), node.output)


def symmetric_int16(node: Node) -> None:
    """Refuse an int16 input or output whose zero point is not 0."""
    for tensor in node.operands + node.outputs:
        if tensor.type == "int16":
            expect_quantization(tensor, None, 0)


def int8_keeps_quantization(node: Node) -> None:
    """Refuse an int8 input whose scale or zero point is not the output's.

    This is for kernels that copy int8 values, and insist that they mean the same afterwards.
    """
    for tensor in node.operands:
        if tensor.type == "int8":
            expect_quantization(tensor, node.output.scale, node.output.zero_point)
