"""Espressif's ESP-NN kernels, as esp-tflite-micro calls them. The rest allocate as the reference does.

Start with the table here, and its `faults`. For a scratch size, `buffers` takes the `forms` that the build
may have, and hands a `layer` to the chip's rules in `esp32`, `s3` or `p4`.
"""

from collections.abc import Callable

from budget.target import Quirk, Target
from budget.tflm.backends import Backend, Override
from budget.tflm.backends.esp_nn import buffers, faults, forms
from budget.tflm.kernel import Allocations, Sizes, nothing
from budget.tflm.older import OVERRUN, memory_of
from budget.tflm.ops import convolution, reduction

_OP_DATA = 60  # the reference kernel's, and the index of a scratch buffer


def _convolution(data: int | Callable[[Target], int], dimension: int, scratch: Sizes) -> Allocations:
    return Allocations(
        init=data,
        views=convolution.TWICE,
        persistent=convolution.per_channel(dimension),
        scratch=scratch,
        doubt=buffers.unknown_version,
    )


def _conv_data(target: Target) -> int:
    return _OP_DATA - OVERRUN if Quirk.SHORT_CONV_DATA in target.quirks else _OP_DATA


def _later_kernel(op: str, before: int, after: int, views: str = "all", scratch: Sizes = nothing) -> Override:
    """Return the override for a kernel that only a later esp-tflite-micro has.

    `before` and `after` are the sizes of the op data without and with it. Views cannot depend on the target,
    so its further ones always count. They only matter in a tiny model.
    """

    def data(target: Target) -> int:
        return after if forms.has_more_kernels(target) else before

    return Override(memory_of(op)._replace(init=data, views=views, scratch=scratch))


# Its own PAD, TRANSPOSE and reductions share Init and Prepare with the reference kernels.
_OVERRIDES = {
    "CONV_2D": Override(_convolution(_conv_data, 0, buffers.conv_scratch), (faults.check_groups,)),
    "DEPTHWISE_CONV_2D": Override(_convolution(_OP_DATA, 3, buffers.depthwise_scratch)),
    "SOFTMAX": Override(
        Allocations(
            init=_OP_DATA,
            views="all",
            persistent=reduction.softmax_tables,
            scratch=buffers.softmax_scratch,
            doubt=buffers.unknown_version,
        ),
        build_check=faults.check_softmax,
    ),
    # The first three keep a table of their 256 results, whatever the type is.
    "LOGISTIC": _later_kernel("LOGISTIC", 16, 276, "all i0"),
    "QUANTIZE": _later_kernel("QUANTIZE", 32, 296, "all i0 o0"),
    "HARD_SWISH": _later_kernel("HARD_SWISH", 20, 280, "all i0"),
    "BATCH_MATMUL": _later_kernel("BATCH_MATMUL", 16, 24, scratch=buffers.matmul_scratch),
}

BACKEND = Backend(_OVERRIDES, warnings=faults.warnings, can_be_measured=False, variants=forms.variants)
