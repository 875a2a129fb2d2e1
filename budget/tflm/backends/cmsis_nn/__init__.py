"""Arm's CMSIS-NN kernels, as overrides of the reference kernels.

Start with the table here. It takes its sizes from `buffers`, its refusals and warnings from `faults`, and the
earlier forms of its memory from `older`. `routines` says which routine a node runs, `shapes` which ones no
model reaches, and `leads` how far an output may overlap its input.
"""

from msgspec.structs import replace

from budget.target import Target
from budget.tflm.backends import Backend, Override
from budget.tflm.backends.cmsis_nn import buffers, faults, older
from budget.tflm.checks import max_rank, symmetric_int16
from budget.tflm.kernel import Allocations, Doubt, Sizes, Specialised
from budget.tflm.ops import convolution, dense, reduction


def _typed(op: str, header: str, suffixes: str) -> Specialised:
    return Specialised(
        f"tensorflow/lite/micro/kernels/{header}.h", f"tflite::Register_{op}", tuple(suffixes.split())
    )


def _fft(stem: str) -> Override:
    function = f"tflite::tflm_signal::Register_{stem.upper()}"
    return Override(
        specialised=Specialised(f"signal/micro/kernels/{stem}.h", function, ("FLOAT", "INT16", "INT32"))
    )


def _convolution(dimension: int, scratch: Sizes, doubt: Doubt) -> Allocations:
    return Allocations(
        init=60,
        views=convolution.TWICE,
        persistent=convolution.per_channel(dimension, for_float=False),
        scratch=scratch,
        doubt=doubt,
    )


_OVERRIDES = {
    "CONV_2D": Override(
        _convolution(0, buffers.conv_scratch, buffers.armclang_doubt),
        (symmetric_int16, faults.check_groups),
        specialised=_typed("CONV_2D", "conv", "INT8 INT16 INT4"),
    ),
    "DEPTHWISE_CONV_2D": Override(
        _convolution(3, buffers.depthwise_scratch, buffers.depthwise_doubt),
        (symmetric_int16,),
        specialised=_typed("DEPTHWISE_CONV_2D", "depthwise_conv", "INT8 INT16 INT4"),
    ),
    "TRANSPOSE_CONV": Override(
        Allocations(
            init=76,
            views=convolution.transpose_conv_views,
            persistent=convolution.per_channel(0),
            scratch=buffers.transpose_conv_scratch,
        ),
        (faults.check_ignored_activation, faults.check_rolling_buffer),
        build_check=faults.check_transposed_rows,
        specialised=_typed("TRANSPOSE_CONV", "transpose_conv", "INT8"),
    ),
    "AVERAGE_POOL_2D": Override(
        Allocations(36, "all all", scratch=buffers.average_pool_scratch),
        build_check=faults.check_batches,
        specialised=_typed("AVERAGE_POOL_2D", "pooling", "INT8 INT16"),
    ),
    "MAX_POOL_2D": Override(
        Allocations(36),
        build_check=faults.check_batches,
        specialised=_typed("MAX_POOL_2D", "pooling", "INT8 INT16"),
    ),
    "FULLY_CONNECTED": Override(
        Allocations(
            init=72,
            views="all",
            persistent=buffers.dense_persistent,
            scratch=buffers.dense_scratch,
            doubt=buffers.armclang_doubt,
        ),
        (faults.check_dense, symmetric_int16),
        specialised=_typed("FULLY_CONNECTED", "fully_connected", "INT8 INT16 INT4"),
    ),
    "BATCH_MATMUL": Override(
        Allocations(36, "all", persistent=dense.matmul_persistent, scratch=buffers.batch_matmul_scratch),
        (max_rank(4),),
        specialised=_typed("BATCH_MATMUL", "batch_matmul", "INT8 INT16"),
    ),
    "SVDF": Override(
        Allocations(
            lambda target: 44 if target.cmsis_nn_for == "size" else 40,
            persistent=lambda node, target: buffers.svdf_sums(node, target, "speed"),
            scratch=lambda node, target: (
                dense.svdf_scratch(node, target) + buffers.svdf_sums(node, target, "size")
            ),
        ),
        build_check=faults.check_svdf_build,
        specialised=_typed("SVDF", "svdf", "INT8"),
    ),
    # Its int8 and int16 registrations are left out: a debug check in both aborts on every valid model.
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Override(
        Allocations(912, "all", persistent=buffers.lstm_sums, scratch=buffers.lstm_scratch),
        (faults.check_lstm,),
    ),
    "SOFTMAX": Override(
        Allocations(64, persistent=reduction.softmax_tables),
        specialised=_typed("SOFTMAX", "softmax", "INT8 INT16 INT8_INT16"),
    ),
    "ADD": Override(checks=(symmetric_int16,), specialised=_typed("ADD", "add", "INT8 INT16")),
    "MUL": Override(specialised=_typed("MUL", "mul", "INT8")),
    "MAXIMUM": Override(checks=(max_rank(4),), specialised=_typed("MAXIMUM", "maximum_minimum", "INT8")),
    "MINIMUM": Override(checks=(max_rank(4),), specialised=_typed("MINIMUM", "maximum_minimum", "INT8")),
    "PAD": Override(checks=(max_rank(4, only="int8"),), specialised=_typed("PAD", "pad", "INT8")),
    "PADV2": Override(checks=(max_rank(4, only="int8"),)),
    "TRANSPOSE": Override(
        checks=(max_rank(4, only="int8"), faults.check_identity_transpose),
        specialised=_typed("TRANSPOSE", "transpose", "INT8"),
    ),
    "SignalIrfft": _fft("irfft"),
    "SignalRfft": _fft("rfft"),
}

_MEMORY = {op: override.memory for op, override in _OVERRIDES.items() if override.memory}


def _variants(target: Target) -> list[Target]:
    """Return a target for speed and one for size, where the build's goal is not known.

    A TFLM that is built for neither goal takes what one for size does, wherever it runs at all.
    """
    if target.cmsis_nn_for != "unknown":
        return []
    return [replace(target, cmsis_nn_for="speed"), replace(target, cmsis_nn_for="size")]


BACKEND = Backend(_OVERRIDES, warnings=faults.warnings, older=older.forms(_MEMORY), variants=_variants)
