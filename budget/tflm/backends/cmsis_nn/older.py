"""The forms that the memory of CMSIS-NN's kernels had between 2021 and December 2024.

A tree's date does not tell which it has, since forks and Zephyr choose their own CMSIS-NN.
"""

import math
from collections.abc import Mapping, Sequence

from budget.model.graph import Node
from budget.target import Quirk, Target, round_up
from budget.tflm.backends.cmsis_nn import buffers
from budget.tflm.kernel import Allocations, Sizes
from budget.tflm.older import LSTM, memory_of
from budget.tflm.ops.convolution import unpacked_weights
from budget.tflm.window import window


def _conv(fast_when_strided: bool, fast_depths: int) -> Sizes:
    """Return a rule for CONV_2D's scratch as it was until 2023.

    The kernel for 1x1 filters, which needs no columns, came to take more and more layers.
    """

    def scratch(node: Node, target: Target) -> list[int]:
        (height, width), data = window(node), node.input(0)
        length = height.filter * width.filter * data.shape[3]
        if data.type == "float32":
            return []
        if data.type == "int16":
            is_fast = target.simd == "dsp" and length < 512 and height.dilation == width.dilation == 1
            return [4 * length] if is_fast else []
        is_fast = buffers.is_pointwise(height, width) and data.shape[3] % fast_depths == 0
        is_fast = is_fast and (fast_when_strided or height.stride == width.stride == 1)
        sizes = unpacked_weights(node, target)
        if not is_fast:
            columns = 4 * (round_up(length, 8) if target.simd == "mve" else length)
            sizes.append(columns)
        return sizes

    return scratch


def _depthwise(for_3x3: bool) -> Sizes:
    def scratch(node: Node, target: Target) -> list[int]:
        sizes, axes = unpacked_weights(node, target), window(node)
        if node.input(0).type not in ("int8", "uint8") or not buffers.is_plain_depthwise(node):
            return sizes
        area = axes[0].filter * axes[1].filter
        if target.simd == "mve":
            return [*sizes, 496 * area]
        is_needed = for_3x3 or not buffers.is_3x3(*axes)
        if is_needed and target.simd == "dsp":
            sizes.append(2 * area * node.output.shape[3])
        return sizes

    return scratch


def _dense_multipliers(node: Node, target: Target) -> list[int]:
    is_any = node.output.type == "int8" and Quirk.DENSE_MULTIPLIERS in target.quirks
    kept = [4 * node.output.shape[-1]] * 2 if is_any or buffers.dense_as_conv(node) else []
    return kept + buffers.dense_persistent(node, target)


def _transpose_conv(with_products: bool) -> Sizes:
    def scratch(node: Node, target: Target) -> list[int]:
        if node.output.type != "int8":
            return buffers.transpose_conv_scratch(node, target)
        products = math.prod(node.input(1).shape[:3]) * math.prod(node.input(2).shape[1:3])
        sums = 4 * math.prod(node.output.shape[1:])
        return [4 * products, sums] if with_products else [sums]

    return scratch


def _doubted(form: Allocations) -> Allocations:
    def doubt(node: Node, target: Target) -> str | None:
        if target.simd == "mve" and node.output.type != "float32":
            return "the bound on CMSIS-NN's earlier buffers for MVE"
        return form.doubt(node, target) if form.doubt else None

    return form._replace(doubt=doubt)


def forms(newest: Mapping[str, Allocations]) -> dict[str, Sequence[Allocations]]:
    """Return each form that an op's memory has had, by op, with the newest among them."""

    def scratches(op: str, *others: Sizes) -> list[Allocations]:
        return [newest[op], *(newest[op]._replace(scratch=scratch) for scratch in others)]

    dense = newest["FULLY_CONNECTED"]
    found = {
        "CONV_2D": scratches(
            "CONV_2D",
            _conv(fast_when_strided=True, fast_depths=1),
            _conv(fast_when_strided=False, fast_depths=1),
            _conv(fast_when_strided=False, fast_depths=4),
        ),
        "DEPTHWISE_CONV_2D": scratches(
            "DEPTHWISE_CONV_2D", _depthwise(for_3x3=False), _depthwise(for_3x3=True)
        ),
        "FULLY_CONNECTED": [dense, dense._replace(persistent=_dense_multipliers, scratch=unpacked_weights)],
        "TRANSPOSE_CONV": [
            *scratches(
                "TRANSPOSE_CONV", _transpose_conv(with_products=True), _transpose_conv(with_products=False)
            ),
            memory_of("TRANSPOSE_CONV"),
        ],
        LSTM: [newest[LSTM], memory_of(LSTM)],
    }
    return {op: [_doubted(form) for form in each] for op, each in found.items()}
