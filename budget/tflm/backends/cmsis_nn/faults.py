"""Nodes that CMSIS-NN's kernels reject, halt on, or run without complaint and get wrong."""

from collections.abc import Iterator, Sequence

from budget.model.graph import Node
from budget.target import Quirk, Target, round_up
from budget.tflm.backends import HALTS, float_faults
from budget.tflm.backends.cmsis_nn.buffers import (
    dense_spreads_scale,
    is_plain_depthwise,
    rolling_buffer,
    svdf_sums,
    transposes_as_conv,
)
from budget.tflm.checks import ACTIVATION_RANGES, constant, expect_rank
from budget.tflm.kernel import Caution, Needs, require
from budget.tflm.ops.dense import FIX_PER_CHANNEL, LSTM_BIASES, LSTM_WEIGHTS, is_per_channel
from budget.tflm.window import transposed_window

_OR_REFERENCE = "or use the reference kernels."


def check_groups(node: Node) -> None:
    """Refuse a quantised grouped convolution, unless it is all int8 and has a bias.

    Only the int8 kernel knows of groups, and it steps through the bias even where there is none.
    """
    data, weights = node.input(0), node.input(1)
    if data.type == "float32" or weights.shape[3] == data.shape[3]:
        return
    require(
        data.type == weights.type == "int8",
        f"{weights} is for a grouped convolution, which CMSIS-NN computes wrongly unless it is all int8",
        f"Quantise it to int8, {_OR_REFERENCE}",
    )
    require(
        node.optional(2),
        f"{weights} is for a grouped convolution, which CMSIS-NN computes wrongly without a bias",
        f"Give the layer a bias, {_OR_REFERENCE}",
    )


def check_ignored_activation(node: Node) -> None:
    """Refuse a quantised node whose fused activation matters, since the kernel ignores it.

    The converter usually scales an int8 output so that saturation does the activation's work.
    """
    result, bounds = node.output, ACTIVATION_RANGES.get(node.option("fused_activation_function"))
    if result.type == "float32" or bounds is None:
        return
    most = 127 if result.type == "int8" else 32767
    low, high = (result.zero_point + bound / result.scale for bound in bounds)
    require(
        low < -most - 0.5 and high > most - 0.5,
        f"CMSIS-NN's kernel ignores the fused activation, so {result} would be wrong",
        f"Quantise it to int8 with the converter, {_OR_REFERENCE}",
    )


def _sums_rows(node: Node) -> bool:
    """Whether a transposed convolution sums a few rows at a time in a scratch buffer."""
    return node.output.type == "int8" and not transposes_as_conv(node)


def check_transposed_rows(node: Node, target: Target) -> None:
    """Refuse the transposed convolutions of which CMSIS-NN lost rows until July 2026."""
    if Quirk.MENDED_ROWS in target.quirks or not _sums_rows(node):
        return
    height, _ = transposed_window(node)
    require(
        height.padding % height.stride == 0,
        f"CMSIS-NN's kernel leaves rows of {node.output} out when the padding at the top ({height.padding}) "
        f"is not a multiple of the stride ({height.stride})",
        f"Use a filter height of {height.stride + 1} or 'valid' padding, name a TFLM tree with a CMSIS-NN "
        f"from July 2026 on, {_OR_REFERENCE}",
    )


def check_rolling_buffer(node: Node) -> None:
    """Refuse the transposed convolutions whose rows do not fit the kernel's scratch buffer."""
    if not _sums_rows(node):
        return
    height, width = transposed_window(node)
    require(
        height.padding <= node.input(2).shape[1] * height.stride,
        f"CMSIS-NN's kernel writes the wrong rows of {node.output} when the padding is taller than the input",
        f"Use a lower filter, {_OR_REFERENCE}",
    )
    needed, requested = (rolling_buffer(node, axis.stride) for axis in (width, height))
    require(
        needed <= round_up(requested, 16),
        f"CMSIS-NN's kernel overruns its scratch buffer when {node.input(1)} is narrower than the stride",
        f"Use a filter width of at least {width.stride}, {_OR_REFERENCE}",
    )


def _pools_batches(node: Node) -> bool:
    is_pool = not node.is_custom and node.op in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
    return is_pool and node.output.type != "float32" and node.output.shape[0] > 1


def check_batches(node: Node, target: Target) -> None:
    """Refuse pooling over several batches, on a TFLM that tells CMSIS-NN of the first only."""
    require(
        not (Quirk.ONE_BATCH in target.quirks and _pools_batches(node)),
        f"this TFLM's CMSIS-NN kernel writes only the first batch of {node.output}",
        f"Use a TFLM from June 2026 on, a batch of 1, {_OR_REFERENCE}",
    )


def check_identity_transpose(node: Node) -> None:
    """Refuse an int8 TRANSPOSE that keeps a matrix's two axes, since the kernel swaps them regardless."""
    data = node.input(0)
    require(
        data.type != "int8" or constant(node, 1) != (0, 1) or 1 in data.shape,
        f"CMSIS-NN's kernel swaps the two axes of {data}, although the permutation keeps them",
        f"Remove the op, {_OR_REFERENCE}",
    )


def check_dense(node: Node) -> None:
    """Refuse a FULLY_CONNECTED that the kernel rejects or misreads.

    Its output must have 2 to 4 dimensions. In int16 it must have one scale, and any bias must be int64.
    """
    expect_rank(node.output, 2, 4)
    if node.output.type == "int16":
        require(
            not is_per_channel(node),
            f"{node.input(1)} has per-channel scales, which CMSIS-NN's kernel rejects for int16",
            f"{FIX_PER_CHANNEL}, or use the reference kernels.",
        )
        bias = node.optional(2)
        require(
            not bias or bias.type == "int64",
            f"{bias} is an int32 bias, which CMSIS-NN's int16 kernel reads as int64",
            "Convert with an int64 bias, or use the reference kernels.",
        )


def check_svdf_build(node: Node, target: Target) -> None:
    """Refuse an SVDF that fails with this core and this goal of optimisation."""
    require(
        node.input(2).type != "int8" or target.cmsis_nn_for != "size" or target.simd == "mve",
        f"{node.input(2)} is int8, on which CMSIS-NN's kernel fails when it is built for size without MVE",
        "Build TFLM with OPTIMIZE_KERNELS_FOR=KERNELS_OPTIMIZED_FOR_SPEED.",
    )
    require(
        not svdf_sums(node, target, "neither"),
        f"{node.output} is int8, which TFLM cannot prepare for MVE unless it is built for speed or for size",
        "Define KERNELS_OPTIMIZED_FOR_SPEED for TFLM, and set 'tflm: {cmsis_nn_for: speed}'.",
    )
    require(
        node.input(1).is_constant or not svdf_sums(node, target, "speed"),
        f"{node.input(1)} must be constant for CMSIS-NN on MVE",
        "Use the reference kernels.",
    )


def check_lstm(node: Node) -> None:
    """Refuse an LSTM whose weights or biases are not constant."""
    for tensor in map(node.input, (*LSTM_WEIGHTS, *LSTM_BIASES)):
        require(tensor.is_constant, f"{tensor} must be constant for CMSIS-NN", "Use the reference kernels.")


def warnings(needs: Sequence[Needs], target: Target) -> Iterator[Caution]:
    """Yield what may go wrong in CMSIS-NN's kernels on the device, although TFLM accepts these nodes."""
    yield from float_faults(needs, target)
    requests, is_before = 0, Quirk.NO_PER_CHANNEL in target.quirks  # the faulty check came with those layers
    for need in needs:
        node = need.node
        op = None if node.is_custom else node.op
        # The kernel checks that its scratch buffer's index is at least 4, where it means 0.
        if op == "FULLY_CONNECTED" and requests < 4 and dense_spreads_scale(node) and not is_before:
            yield Caution(f"{node.place} {HALTS}", "halt")
        if op == "TRANSPOSE_CONV" and node.output.type == "int16" and not node.optional(3):
            yield Caution(
                f"{node.place} has no bias, so its kernel reads a null pointer, which some chips trap"
            )
        if Quirk.MAYBE_ONE_BATCH in target.quirks and _pools_batches(node):
            yield Caution(
                f"{node.place} has several batches, of which a TFLM from before June 2026 pools only one"
            )
        if op == "SVDF" and svdf_sums(node, target, "unknown"):
            yield Caution(
                f"{node.place} fails unless TFLM is built for speed or for size: see 'tflm.cmsis_nn_for'"
            )
        is_int4 = op == "DEPTHWISE_CONV_2D" and node.input(1).type == "int4"
        if is_int4 and node.input(0).shape[3] % 2 and not is_plain_depthwise(node):
            yield Caution(
                f"{node.place} has int4 weights for an odd number of channels, which its kernel can misread"
            )
        requests += len(need.scratch)
