"""The scratch of the original ESP32's own convolutions. With CONFIG_NN_SKIP_NUDGE they take none."""

from budget.target import round_up
from budget.tflm.backends.esp_nn.forms import Form
from budget.tflm.backends.esp_nn.layer import Layer, reach

_CONV_ROOM, _DEPTHWISE_ROOM = 16_352, 16_380
_BAND = 16  # the rows of input that a depthwise kernel widens at a time


def conv(layer: Layer, form: Form) -> int:
    """Return the bytes for a CONV_2D: as int16, one channel's filter and the patches of some pixels."""
    patch = 2 * round_up(layer.patch, 4)
    pixels = min(layer.outputs, (_CONV_ROOM - patch) // (patch + 4))
    return patch + pixels * (patch + 4) + 20 if pixels > 0 and layer.groups == 1 else 0


def depthwise(layer: Layer, form: Form) -> int:
    """Return the bytes for a DEPTHWISE_CONV_2D: a band of some channels as int16, and its sums."""
    rows, columns, depth, _, _ = layer
    plane = 2 * _BAND * (reach(columns) + max(0, columns.stride - 2))
    sums = 4 * columns.output * min((_BAND - 3) // rows.stride + 1, rows.output)
    most = (_DEPTHWISE_ROOM - sums) // plane
    if not layer.is_3x3 or most < 1:
        return 0
    passes = round_up(depth, most) // most
    planes = round_up(depth, passes) // passes
    if round_up(planes, 4) <= min(most, depth):
        planes = round_up(planes, 4)
    return planes * plane + sums + 4
