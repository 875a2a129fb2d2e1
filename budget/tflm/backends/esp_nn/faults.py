"""Nodes that esp-tflite-micro's kernels halt on, or run without complaint and get wrong."""

from collections.abc import Iterator, Sequence

from budget.model.graph import Node
from budget.target import ANSI, S3, Target, round_up
from budget.tflm.backends import esp_int16_dense, float_faults
from budget.tflm.backends.esp_nn.buffers import has_softmax_scratch
from budget.tflm.backends.esp_nn.forms import is_mended
from budget.tflm.kernel import Caution, Needs, require
from budget.tflm.window import window


def _is_undilated_int8(node: Node) -> bool:
    """Whether a convolution is handed to ESP-NN. The reference code runs the others."""
    return node.input(1).type == node.output.type == "int8" and all(a.dilation == 1 for a in window(node))


def check_groups(node: Node) -> None:
    """Refuse a grouped convolution. ESP-NN has run them since 1.2.3, but is given one group's depth."""
    require(
        node.input(1).shape[3] == node.input(0).shape[3] or not _is_undilated_int8(node),
        f"{node.input(1)} is for a grouped convolution, which esp-tflite-micro's kernel does not know of",
        "Write the layer as one convolution for each group.",
    )


def check_softmax(node: Node, target: Target) -> None:
    """Refuse a softmax whose scratch buffer is sized by dimension 1, and filled along a longer last one."""
    data = node.input(0)
    require(
        not has_softmax_scratch(node, target)
        or is_mended(target)
        or (data.rank > 1 and 4 * data.shape[-1] <= round_up(4 * data.shape[1])),
        f"ESP-NN's kernel overruns its scratch buffer on {data}, which is {list(data.shape)}",
        "Reshape it to two dimensions around the op, or build with CONFIG_NN_ANSI_C.",
    )


def warnings(needs: Sequence[Needs], target: Target) -> Iterator[Caution]:
    """Yield what may go wrong in esp-tflite-micro's kernels, although TFLM accepts these nodes."""
    yield from float_faults(needs, target)
    yield from esp_int16_dense(needs)
    for node in (need.node for need in needs if not need.node.is_custom):
        if (
            node.op == "DEPTHWISE_CONV_2D"
            and target.chip == S3
            and target.esp_nn != ANSI
            and not is_mended(target)
        ):
            rows, columns = window(node)
            depth = node.input(0).shape[3]
            is_fast = rows.filter == columns.filter == 3 and depth == node.output.shape[3] and depth % 16 == 0
            if is_fast and rows.padding != columns.padding and _is_undilated_int8(node):
                yield Caution(
                    f"{node.place} is padded on one axis only, so ESP-NN's kernel overruns its scratch"
                )
