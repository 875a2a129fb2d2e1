"""The scratch of the ESP32-S3's convolutions."""

from budget.target import round_up
from budget.tflm.backends.esp_nn.forms import Form
from budget.tflm.backends.esp_nn.layer import Layer, reach

_STRIP, _WIDENED = 40_960, 49_152  # above these sizes, a depthwise kernel works on a few rows at a time
_PANEL = 16_384  # the output that is staged while a part of a large filter stays in the cache
_LARGE_POINTWISE = 24_576  # the filter from which that is done for a 1x1 layer
_CACHES = (16_384, 32_768, 65_536)  # the sizes that sdkconfig offers for the data cache


def conv(layer: Layer, form: Form) -> int:
    """Return the bytes for a CONV_2D."""
    if form >= Form.V1_5_0:
        return _late_conv(layer, form)
    slack = 64 if form >= Form.V1_2_3 else 32
    if layer.is_pointwise or form < Form.V1_2_1:
        return layer.first_conv(slack)
    if layer.row < 16 <= layer.patch:
        return _gathered(layer) + slack
    overhang = (max(0, each) for each in layer.overhang)
    return layer.first_conv(slack) + _aligned_filter(layer) + layer.grown(*overhang)


def _gathered(layer: Layer) -> int:
    """Return the bytes for one patch of input, an aligned copy of the filter, and each channel's sum."""
    return (layer.channels + 1) * round_up(layer.patch) + 4 * layer.channels + 32


def _aligned_filter(layer: Layer) -> int:
    return round_up(layer.row) * layer.rows.filter * layer.channels


def _late_conv(layer: Layer, form: Form) -> int:
    depth, channels = layer.depth, layer.channels
    if layer.groups > 1:
        group, copies = layer.one_group()
        return _late_conv(group, form) + copies
    if layer.is_3x3 and form == Form.V1_5_0 and depth % 16 == 0 and channels >= 16:
        return 40 * layer.patch + _PANEL + 96 if layer.outputs >= 16 else _gathered(layer)
    if layer.is_3x3 and form > Form.V1_5_0 and depth % 8 == 0 and channels >= 8:
        return max(_staged_3x3(layer), _small_map(layer))
    if layer.is_pointwise:
        transposed = 16 * round_up(depth, 8) if layer.pixels >= 8 else 0
        panel = 24 * depth + _PANEL if depth * channels > _LARGE_POINTWISE else 0
        return max(transposed, 24 * depth + 8 * channels, panel) + 64
    if layer.row < 16 <= layer.patch:
        return _gathered(layer) + 64 if form == Form.V1_5_0 else _staged_short_rows(layer)
    return layer.grown(*layer.margins) + _aligned_filter(layer) + 4 * channels + 64


def _staged_3x3(layer: Layer) -> int:
    """Return the bytes for the patches of 32 or 64 pixels at a time, and for treating them as a 1x1 layer."""
    if layer.outputs < 16:
        return _gathered(layer)
    patch, channels = round_up(layer.patch), layer.channels
    if layer.depth * channels > _CACHES[-1] // 9:
        tile = min(max(_CACHES[-1] // 2 // patch // 8 * 8, 16), 1024, channels)
        staged, work = 32, 40 * tile + 48
    else:
        staged, work = 64 if layer.patch <= 384 else 32, _PANEL + 64
    padded_filter = channels * patch + 16 if patch != layer.patch else 0
    return (staged + 24) * patch + work + padded_filter + 32


def _small_map(layer: Layer) -> int:
    """Return the bytes for a padded copy of the input, if some cache size holds that and not the filter."""
    copy = reach(layer.rows) * reach(layer.columns) * layer.depth
    fits = any(copy + layer.patch <= cache < layer.patch * layer.channels for cache in _CACHES)
    return copy + 16 if fits and layer.depth % 32 == 0 else 0


def _staged_short_rows(layer: Layer) -> int:
    """Return the bytes for the patches of 64 pixels and the filter.

    A row takes 16 bytes where that wastes little.
    """
    spread = 16 * layer.rows.filter
    patch = round_up(layer.patch)
    if layer.row < 8 and spread <= patch + 16:
        patch = spread
    return (layer.channels + 88) * patch + 8 * layer.channels + 64


def depthwise(layer: Layer, form: Form) -> int:
    """Return the bytes for a DEPTHWISE_CONV_2D."""
    rows, columns, depth, channels, _ = layer
    weights, is_new = layer.taps * channels, form >= Form.V1_2_1
    widened = 2 * (weights + layer.pixels * depth)
    as_int16 = widened + (32 if form >= Form.V1_2_0 else 16)
    if channels != depth:
        return as_int16 if channels // depth % 4 == 0 else 32
    is_column = columns.size == columns.filter == columns.stride == 1 and rows.filter <= 32
    if form >= Form.V1_5_0 and is_column and depth % 16 == 0:
        return (4 + 2 * rows.filter) * depth + 64
    if form > Form.V1_5_0 and depth % 8 == 0 and depth >= 16 and layer.taps < 32:
        return _ring_of_rows(layer)
    if layer.is_3x3 and depth % 8 == 0:
        is_rerouted = form == Form.AUGUST_2026 and rows.padding != columns.padding
        if depth % 16 == 0 and not is_rerouted:
            return weights + _padded_input(layer, form)
        return _with_whole_blocks(layer, form) if is_new and depth > 8 else as_int16
    if is_new and depth % 8 == 0:
        return as_int16 if widened <= _WIDENED else 2 * (weights + columns.size * rows.filter * depth) + 32
    if is_new and depth > 3:
        padded = round_up(depth, 8)
        return round_up(padded * (2 * (layer.taps + layer.pixels) + layer.outputs)) + 12 * padded + 16
    return 32


def _padded_input(layer: Layer, form: Form) -> int:
    """Return the bytes for a padded copy of a 3x3 layer's input, or of a strip of it."""
    if form >= Form.V1_5_0:
        down, across = layer.margins
    else:
        down, across = layer.padding if layer.is_padded else layer.overhang
    copy, line = layer.grown(down, across), (layer.columns.size + across) * layer.depth
    if copy <= _STRIP or form < Form.V1_2_1:
        return copy + 16
    if form < Form.V1_5_0:
        return 3 * line + 16
    return min(max((_STRIP - layer.patch - 32) // line, 3), layer.rows.size + down) * line + 32


def _with_whole_blocks(layer: Layer, form: Form) -> int:
    """Return the bytes for a 3x3 layer's filter, input and output, each with its channels padded to 16."""
    height, width = (
        axis.size + 2 * axis.padding + max(0, overhang)
        for axis, overhang in zip((layer.rows, layer.columns), layer.overhang, strict=True)
    )
    scales = 12 if form > Form.V1_2_3 else 0
    return round_up(layer.depth) * (9 + height * width + layer.outputs + scales) + 64


def _ring_of_rows(layer: Layer) -> int:
    """Return the bytes for the filter, the scales, a row of sums, and the padded input of one output row."""
    depth, margins = round_up(layer.depth), layer.margins
    is_in_place = depth == layer.depth and not any(margins)
    ring = 0 if is_in_place else layer.rows.filter * (layer.columns.size + margins[1]) * depth
    return (layer.taps + 24) * depth + round_up(depth // 16) + 16 * layer.columns.output + ring + 16
