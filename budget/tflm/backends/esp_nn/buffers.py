"""The scratch buffers that esp-tflite-micro's kernels ask for. In doubt, the largest size counts."""

from collections.abc import Callable, Mapping

from budget.model.graph import Node
from budget.target import ANSI, ESP32, P4, S3, S31, Target
from budget.tflm.backends.esp_nn import esp32, p4, s3
from budget.tflm.backends.esp_nn.forms import (
    Form,
    has_more_kernels,
    possible_forms,
    require_chip,
    why_unknown,
)
from budget.tflm.backends.esp_nn.layer import Layer
from budget.tflm.ops.convolution import unpacked_weights

_Rules = Mapping[str, Callable[[Layer, Form], int]]  # by chip
_CONV: _Rules = {ESP32: esp32.conv, S3: s3.conv, P4: p4.conv, S31: p4.conv}
_DEPTHWISE: _Rules = {ESP32: esp32.depthwise, S3: s3.depthwise, P4: p4.depthwise, S31: p4.depthwise}
_SOFTMAX_TABLES = 2_064  # two of 256 words, and room to align them
_SUMS_ON_STACK = 128


def unknown_version(node: Node, target: Target) -> str | None:
    """Return the doubt about a node that ESP-NN sizes, if its version was not examined."""
    return why_unknown(target) if node.output.type == "int8" else None


def conv_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a CONV_2D, in bytes: for any int4 weights, and then ESP-NN's own."""
    return unpacked_weights(node, target) + _own_scratch(node, target, _CONV)


def depthwise_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of a DEPTHWISE_CONV_2D: for any int4 weights, and then ESP-NN's own."""
    return unpacked_weights(node, target) + _own_scratch(node, target, _DEPTHWISE)


def _own_scratch(node: Node, target: Target, rules: _Rules) -> list[int]:
    if node.input(0).type != "int8":
        return []
    require_chip(target)
    tuned = [form for form in possible_forms(target) if form != Form.GENERIC]
    size = max((rules[target.chip](Layer.of(node), form) for form in tuned), default=0)
    return [size] if size else []


def has_softmax_scratch(node: Node, target: Target) -> bool:
    """Whether a SOFTMAX asks for scratch, as one from int8 to int8 does unless ESP-NN is its plain C."""
    return node.input(0).type == node.output.type == "int8" and target.esp_nn != ANSI


def softmax_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch request of a SOFTMAX, in bytes: for a row of words, or from 1.5.0 for two tables.

    The original ESP32 always takes the row.
    """
    if not has_softmax_scratch(node, target):
        return []
    require_chip(target)
    row = 4 * node.input(0).shape[:2][-1]
    has_tables = (form >= Form.V1_5_0 and target.chip != ESP32 for form in possible_forms(target))
    return [max(_SOFTMAX_TABLES if each else row for each in has_tables)]


def matmul_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch request of an int8 BATCH_MATMUL, in bytes.

    It holds a sum for each row and each column of the product, where those are too many for the stack.
    """
    if node.output.type != "int8" or not has_more_kernels(target):
        return []
    left, right = node.input(0), node.input(1)
    rows, columns = node.output.shape[-2:]
    if left.rank > 2 and right.rank > 2 and right.shape[-3] == 1:
        rows *= left.shape[-3]  # the batches are multiplied as one matrix
    return [4 * (rows + columns)] if rows + columns > _SUMS_ON_STACK else []
