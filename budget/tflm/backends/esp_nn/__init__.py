"""Espressif's ESP-NN kernels, as esp-tflite-micro calls them. The rest allocate as the reference does."""

from collections.abc import Callable

from budget.target import Quirk, Target
from budget.tflm.backends import Backend, Override
from budget.tflm.backends.esp_nn import buffers, faults
from budget.tflm.kernel import Allocations, Sizes
from budget.tflm.older import OVERRUN
from budget.tflm.ops import convolution, reduction

_OP_DATA = 60  # the reference kernel's, and the index of a scratch buffer


def _convolution(data: int | Callable[[Target], int], dimension: int, scratch: Sizes) -> Allocations:
    return Allocations(
        data, convolution.TWICE, convolution.per_channel(dimension), scratch, buffers.later_version
    )


def _conv_data(target: Target) -> int:
    return _OP_DATA - OVERRUN if Quirk.SHORT_CONV_DATA in target.quirks else _OP_DATA


_OVERRIDES = {
    "CONV_2D": Override(_convolution(_conv_data, 0, buffers.conv_scratch), (faults.check_groups,)),
    "DEPTHWISE_CONV_2D": Override(_convolution(_OP_DATA, 3, buffers.depthwise_scratch)),
    "SOFTMAX": Override(
        Allocations(
            _OP_DATA, "all", reduction.softmax_tables, buffers.softmax_scratch, buffers.later_version
        ),
        build_check=faults.check_softmax,
    ),
}

BACKEND = Backend(_OVERRIDES, warnings=faults.warnings, can_be_measured=False)
