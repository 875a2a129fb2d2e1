"""The scratch buffers that ESP-NN asks for, by chip and version."""

from typing import NamedTuple

from budget.model import Node
from budget.target import ANSI, P4, S3, Target, round_up, version_numbers
from budget.tflm.kernel import NoRule
from budget.tflm.ops.convolution import unpacked_weights
from budget.tflm.window import Axis, window

Version = tuple[int, ...]
_FIRST, _LAST = (1, 0, 0), (1, 2, 3)
_KNOWN = "1.0.0 to 1.2.3"
_P4_TILE = 32_768
_S3_STRIP, _S3_WIDENED = 40_960, 49_152  # above these sizes, a depthwise kernel works on a few rows at a time


class _Layer(NamedTuple):
    rows: Axis
    columns: Axis
    depth: int
    channels: int  # of the output

    @classmethod
    def of(cls, node: Node) -> "_Layer":
        return cls(*window(node), node.input(0).shape[3], node.output.shape[3])

    @property
    def pixels(self) -> int:
        return self.rows.size * self.columns.size

    @property
    def taps(self) -> int:
        return self.rows.filter * self.columns.filter

    @property
    def is_padded(self) -> bool:
        return bool(self.rows.padding or self.columns.padding)

    @property
    def padding(self) -> tuple[int, int]:
        return 2 * self.rows.padding, 2 * self.columns.padding

    @property
    def overhang(self) -> tuple[int, int]:
        """How far past the input ESP-NN takes the filter to reach."""
        down, across = (a.output * a.stride + a.filter - 1 - a.size for a in (self.rows, self.columns))
        return down, across

    def grown(self, down: int, across: int) -> int:
        """The bytes of a copy of the input with more rows and columns. None is made if there are no more."""
        return (self.rows.size + down) * (self.columns.size + across) * self.depth if down or across else 0


def tuned_for(target: Target) -> tuple[str, Version] | None:
    """The chip whose own code is compiled, and its version. None for the plain and the generic code."""
    if target.esp_nn == ANSI:
        return None
    if not target.chip:
        raise NoRule("ESP-NN has other code for each chip", "Name an ESP32 board, or give yours a 'base'.")
    if target.chip not in (S3, P4):
        return None
    if not target.esp_nn:
        raise NoRule(
            f"on the {target.chip} they depend on ESP-NN's version",
            "Give that with --esp-nn or 'tflm: {esp_nn: VERSION}'.",
        )
    version = version_numbers(target.esp_nn)
    if not _FIRST <= version <= _LAST:
        raise NoRule(
            f"on the {target.chip} they are known for ESP-NN {_KNOWN}, and yours is {target.esp_nn}",
            'Pin espressif/esp-nn to "==1.2.3" in your idf_component.yml.',
        )
    return None if target.chip == P4 and version < (1, 1, 0) else (target.chip, version)


def later_version(node: Node, target: Target) -> str | None:
    if node.output.type == "int8" and version_numbers(target.esp_nn) > _LAST:
        return f"ESP-NN {target.esp_nn} is taken to ask for the same scratch as {_KNOWN}"
    return None


def conv_scratch(node: Node, target: Target) -> list[int]:
    tuned = node.input(0).type == "int8" and tuned_for(target)
    return unpacked_weights(node, target) + ([_conv(_Layer.of(node), *tuned)] if tuned else [])


def _conv(layer: _Layer, chip: str, version: Version) -> int:
    slack = 64 if chip == S3 and version >= (1, 2, 3) else 32
    is_new = version >= ((1, 2, 1) if chip == S3 else (1, 2, 3))
    if layer.taps == layer.rows.stride == layer.columns.stride == 1:
        if chip == P4 and is_new and layer.depth < 16:
            return 20 * layer.channels + 64
        depth = round_up(layer.depth, 8)
        widened = layer.pixels * depth if depth != layer.depth else 0
        return depth * layer.channels + widened + (16 * depth if layer.pixels >= 8 else 0) + slack
    usual = layer.grown(*layer.padding) + (layer.taps * round_up(layer.depth) + 4) * layer.channels + slack
    if not is_new:
        return usual
    return _s3_conv(layer, usual, slack) if chip == S3 else _p4_conv(layer, usual)


def _s3_conv(layer: _Layer, usual: int, slack: int) -> int:
    row, patch = layer.columns.filter * layer.depth, layer.taps * layer.depth
    if row < 16 <= patch:
        return 4 * layer.channels + (layer.channels + 1) * round_up(patch) + 32 + slack
    aligned_filter = round_up(row) * layer.rows.filter * layer.channels
    return usual + aligned_filter + layer.grown(*(max(0, reach) for reach in layer.overhang))


def _p4_conv(layer: _Layer, usual: int) -> int:
    rows, sums, patch = layer.rows, 4 * layer.channels, layer.taps * layer.depth
    weights = 16 * layer.taps * layer.channels
    if not layer.is_padded and layer.columns.filter * layer.depth >= 16:
        return usual
    if patch >= 16:
        return sums + patch + 32
    if not layer.is_padded:
        return sums + weights + 16 * layer.pixels + 32
    if layer.grown(*layer.padding) + sums <= _P4_TILE:
        return usual
    line = 16 * (layer.columns.size + 2 * layer.columns.padding)
    room = _P4_TILE - sums - weights - rows.filter * line
    tile = min(rows.output, room // (rows.stride * line) + 1) if room >= 0 else 1
    return ((tile - 1) * rows.stride + rows.filter + 2 * rows.padding) * line + weights + sums + 32


def depthwise_scratch(node: Node, target: Target) -> list[int]:
    tuned = node.input(0).type == "int8" and tuned_for(target)
    own = [_s3_depthwise(_Layer.of(node), tuned[1])] if tuned and tuned[0] == S3 else []
    return unpacked_weights(node, target) + own


def _s3_depthwise(layer: _Layer, version: Version) -> int:
    rows, columns, depth, channels = layer
    weights, is_new = layer.taps * channels, version >= (1, 2, 1)
    widened = 2 * (weights + layer.pixels * depth)
    as_int16 = widened + (32 if version >= (1, 2, 0) else 16)
    if channels != depth:
        return as_int16 if channels // depth % 4 == 0 else 32
    outputs = rows.output * columns.output
    if rows.filter == columns.filter == 3 and depth % 8 == 0:
        if depth % 16 == 0:
            down, across = layer.padding if layer.is_padded else layer.overhang
            copy = layer.grown(down, across)
            return (
                weights + 16 + (3 * (columns.size + across) * depth if is_new and copy > _S3_STRIP else copy)
            )
        if is_new and depth > 8:
            height, width = (
                axis.size + 2 * axis.padding + max(0, reach)
                for axis, reach in zip((rows, columns), layer.overhang, strict=True)
            )
            return round_up(depth) * (9 + height * width + outputs) + 64
        return as_int16
    if is_new and depth % 8 == 0:
        return as_int16 if widened <= _S3_WIDENED else 2 * (weights + columns.size * rows.filter * depth) + 32
    if is_new and depth > 3:
        padded = round_up(depth, 8)
        return round_up(padded * (2 * (layer.taps + layer.pixels) + outputs)) + 12 * padded + 16
    return 32


def has_softmax_scratch(node: Node, target: Target) -> bool:
    return node.input(0).type == node.output.type == "int8" and target.esp_nn != ANSI


def softmax_scratch(node: Node, target: Target) -> list[int]:
    if not has_softmax_scratch(node, target):
        return []
    tuned_for(target)  # every known variant asks for the same
    return [4 * node.input(0).shape[1]]
