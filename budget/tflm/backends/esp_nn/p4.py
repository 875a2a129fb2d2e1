"""The scratch of the convolutions of the ESP32-P4, which the S31 shares."""

from budget.target import round_up
from budget.tflm.backends.esp_nn.forms import Form
from budget.tflm.backends.esp_nn.layer import Layer, reach
from budget.tflm.window import Axis

_SLACK = 32
_TILE = 32_768  # half of the data cache
_BATCHED = 2_304  # the largest patch that is staged for 16 pixels at once
_LARGE_FILTER = 98_304  # above it, a padded layer is tiled
_SLAB = 1_024  # the most pixels, of 16 channels each, that a depthwise kernel copies


def conv(layer: Layer, form: Form) -> int:
    """Return the bytes for a CONV_2D."""
    is_late, patch, channels = form >= Form.V1_5_0, layer.patch, layer.channels
    if is_late and layer.groups > 1:
        group, copies = layer.one_group()
        return conv(group, form) + copies
    usual, sums = layer.first_conv(_SLACK), 4 * channels
    if form < Form.V1_2_3:
        return usual
    if layer.is_pointwise:
        return 20 * channels + 64 if layer.depth < 16 else usual
    if (
        layer.row >= 16
        and not layer.is_padded
        and not (is_late and 128 <= patch <= _BATCHED and channels >= 16)
    ):
        return usual
    if is_late and layer.row >= 16 and layer.is_padded and patch * channels > _LARGE_FILTER:
        return _tile(layer, layer.depth, sums, 0)
    if patch >= 16:
        return sums + patch + (_batch(layer, form) if is_late and patch <= _BATCHED else 0) + _SLACK
    fixed = sums + 16 * layer.taps * channels  # with the filter, padded to 16 channels
    if not layer.is_padded:
        return fixed + 16 * layer.pixels + _SLACK
    if is_late:
        return _tile(layer, 16, fixed, 0)
    return usual if layer.grown(*layer.padding) + sums <= _TILE else _tile(layer, 16, fixed, layer.padding[0])


def _batch(layer: Layer, form: Form) -> int:
    """Return the bytes for the patches of 16 pixels.

    After 1.5.0 a table of scales is added, and for some layers a transposed filter.
    """
    patches, channels = 16 * layer.patch + 16, layer.channels
    if form == Form.V1_5_0:
        return patches
    if 2 <= layer.row < 32 and channels in (16, 32, 48) and layer.outputs >= 256:
        return patches + (layer.patch + 16) * channels + 1_360
    return patches + 12 * channels


def _tile(layer: Layer, depth: int, fixed: int, more_rows: int) -> int:
    """Return the bytes for `fixed`, and for as many padded rows of input as fit the cache beside that.

    There are at least as many rows as the filter has.
    """
    rows, line = layer.rows, depth * (layer.columns.size + 2 * layer.columns.padding)
    room = _TILE - fixed - rows.filter * line
    outputs = min(rows.output, max(0, room) // (rows.stride * line) + 1)
    return fixed + (reach(rows, outputs) + more_rows) * line + _SLACK


def depthwise(layer: Layer, form: Form) -> int:
    """Return the bytes for a DEPTHWISE_CONV_2D."""
    if form < Form.V1_5_0 or layer.channels != layer.depth or layer.depth < 8:
        return 0
    if form == Form.V1_5_0:
        return 4 * layer.depth
    return 2_912 + 18 * round_up(layer.depth) + 16 * (_slab(layer) or _edges(layer))


def _inner(axis: Axis) -> range:
    """Return the outputs whose filter lies wholly on the input."""
    first = min(axis.output, -(-axis.padding // axis.stride))
    return range(
        first, max(first, min(axis.output, (axis.size + axis.padding - axis.filter) // axis.stride + 1))
    )


def _slab(layer: Layer) -> int:
    """Return the pixels of a padded band of input and of the filter.

    They are copied only if the edges count for much. Otherwise the result is 0.
    """
    rows, width = layer.rows, reach(layer.columns)
    inner = len(_inner(rows)) * len(_inner(layer.columns))
    if (layer.depth > 16 and 8 * inner > 7 * layer.outputs) or (inner == layer.outputs and layer.depth == 16):
        return 0
    outputs = min((_SLAB // width - rows.filter) // rows.stride + 1, rows.output)
    return reach(rows, outputs) * width + layer.taps if outputs > 0 else 0


def _edges(layer: Layer) -> int:
    """Return the pixels of a padded copy of a 3x3 layer's edges and of the filter."""
    if not layer.is_3x3 or layer.depth % 16:
        return 0
    rows, columns = layer.rows, layer.columns
    top, side = (max(_inner(axis).start, axis.output - _inner(axis).stop) for axis in (rows, columns))
    height = reach(rows, top) if top else 0
    strip = reach(rows, 16) * reach(columns, side) if side else 0
    if not (height or strip) or max(3 * height, strip) + 9 > _SLAB:
        return 0
    return min(max(height * reach(columns), strip) + 9, _SLAB)
