"""Proves the least and the greatest value of each channel of a graph's int8 tensors."""

import math
from typing import Literal

from budget.model.constants import Interval, sum_bounds
from budget.model.graph import Node, Subgraph, Tensor
from budget.target import CMSIS_NN, REFERENCE
from budget.tflm.checks import ACTIVATION_RANGES
from budget.tflm.runtime import Runtime
from budget.tflm.window import window

# How a node treats its input's channels: into each output, each by its own weights, or each by itself.
Role = Literal["mixes", "scales", "pools"]

# Others, such as ESP-NN, may round in another way once a layer has another number of channels.
_FOLLOWED = (REFERENCE, CMSIS_NN)
_ANY = (-128, 127)
_ACCUMULATOR = 2**31
_FLOAT_ERROR = 1e-6  # relative; some kernels multiply their scales in single precision


def role(node: Node, runtime: Runtime) -> Role | None:
    """Return how a node treats its input's channels. None if its arithmetic is not followed."""
    if runtime.target.kernel_set not in _FOLLOWED:
        return None
    if node.is_custom or runtime.access(node).is_opaque or not (node.operands and node.outputs):
        return None
    if not all(_is_activation(tensor) for tensor in (node.operands[0], node.output)):
        return None
    if node.op in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        return "pools" if node.input(0).zero_point == node.output.zero_point else None
    if node.op not in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
        return None
    weights, depth = node.input(1), node.input(0).shape[-1]
    if weights.type != "int8" or any(weights.zero_points) or not all(map(_is_scale, weights.scales)):
        return None
    if not all(t.is_constant and not t.is_variable and t.count for t in node.operands[1:]):
        return None
    if node.op == "FULLY_CONNECTED":
        return "mixes" if weights.rank == 2 and weights.shape[1] % depth == 0 else None
    if weights.shape[3] != depth:
        return None
    return "mixes" if node.op == "CONV_2D" else "scales"


def _is_activation(tensor: Tensor) -> bool:
    is_plain = tensor.type == "int8" and tensor.rank > 0 and tensor.count > 0 and len(tensor.scales) == 1
    is_sound = _is_scale(tensor.scale) and _ANY[0] <= tensor.zero_point <= _ANY[1]
    return is_plain and is_sound and not (tensor.is_constant or tensor.is_variable)


def _is_scale(scale: float) -> bool:
    return 0 < scale < math.inf


def channel_ranges(subgraph: Subgraph, roles: dict[int, Role]) -> dict[int, list[Interval]]:
    """Return the least and the greatest value of each channel, by the index of its tensor.

    Only the outputs of the nodes that have a role are there. Any other tensor may hold anything.
    """
    ranges: dict[int, list[Interval]] = {}
    for node in (node for node in subgraph.nodes if node.index in roles):
        data = node.input(0)
        values = ranges.get(data.index) or [_ANY] * data.shape[-1]
        if roles[node.index] != "pools":
            values = _weighted(node, values, mixes=roles[node.index] == "mixes")
        (least, greatest), (low, high) = _clamps(node)
        ranges[node.output.index] = [
            (min(max(a, least), low), min(max(b, greatest), high)) for a, b in values
        ]
    return ranges


def _weighted(node: Node, values: list[Interval], *, mixes: bool) -> list[Interval]:
    data, weights, bias = node.input(0), node.input(1), node.optional(2)
    zero, result = data.zero_point, node.output
    centred = [(low - zero, high - zero) for low, high in values]
    if node.op != "FULLY_CONNECTED" and any(axis.is_padded and axis.span > 1 for axis in window(node)):
        centred = [(min(low, 0), max(high, 0)) for low, high in centred]
    sums = sum_bounds(weights, centred, mixes=mixes)
    biases = (bias and bias.integers()) or (0,) * len(sums)
    scales = weights.scales * (len(sums) // len(weights.scales))
    factor, offset = data.scale / result.scale, result.zero_point
    return [
        _requantised(low + added, high + added, factor * scale, offset)
        for (low, high), added, scale in zip(sums, biases, scales, strict=True)
    ]


def _requantised(low: int, high: int, multiplier: float, zero_point: int) -> Interval:
    """Return the bounds of the output for sums from `low` to `high`.

    They hold whether the kernel rounds once or twice, and whichever way it breaks a tie.
    """
    largest = max(-low, high)
    # A multiplier of one or more is applied as a shift to the left first, which may overflow as well.
    if (largest + 1) * max(1.0, 2 * multiplier) >= _ACCUMULATOR - 256:
        return _ANY
    if low * multiplier < -256 and high * multiplier > 256:  # as most channels are
        return _ANY
    # The first of two roundings moves the result by at most the multiplier, and the last by a half.
    error = 0.5 + min(multiplier, 0.5) + _FLOAT_ERROR * (1 + largest * multiplier)
    least, most = math.ceil(low * multiplier - error), math.floor(high * multiplier + error)
    # No rounding takes a sum across zero.
    if low >= 0:
        least = max(least, 0)
    if high <= 0:
        most = min(most, 0)
    return least + zero_point, most + zero_point


def _clamps(node: Node) -> tuple[Interval, Interval]:
    """Return the bounds of the activation's lower limit, and those of its upper limit."""
    result = node.output

    def limit(real: float) -> Interval:
        steps = min(max(real / result.scale, -256), 256)
        low, high = (round(steps * (1 + sign * _FLOAT_ERROR)) + result.zero_point for sign in (-1, 1))
        low, high = sorted(min(max(value, _ANY[0]), _ANY[1]) for value in (low, high))
        return low, high

    lower, upper = ACTIVATION_RANGES.get(node.option("fused_activation_function"), (-math.inf, math.inf))
    return limit(lower), limit(upper)
