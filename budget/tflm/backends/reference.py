"""TFLM's own kernels, which the op table describes, with the faults that no other back end inherits."""

from collections.abc import Iterator, Sequence

from budget.model.graph import Node
from budget.target import Target
from budget.tflm.backends import Backend, Override, esp_int16_dense, unbiased_depthwise
from budget.tflm.kernel import Caution, Needs, require

# By the type of the output: the sum of a row's exponentials from which the kernel's fixed point gives out.
_SOFTMAX_SUMS = {"int8": 512, "int16": 4096}


def _check_classes(node: Node) -> None:
    """Refuse a softmax on int8 with so many classes that the sum of their exponentials may overflow.

    Each class adds up to 1 to the sum, and all of them do so on a flat input.
    """
    if node.input(0).type != "int8":
        return
    classes, limit = node.output.shape[-1], _SOFTMAX_SUMS[node.output.type]
    require(
        classes < limit,
        f"{node.output} has {classes:,} classes, and from {limit:,} on TFLM's kernel aborts or overflows "
        "when they score alike",
        "Leave the softmax out, which keeps the order of the classes, or do it in float32.",
    )


def _warnings(needs: Sequence[Needs], target: Target) -> Iterator[Caution]:
    yield from unbiased_depthwise(needs, target)
    if target.chip:  # esp-tflite-micro keeps its own dense kernel when ESP-NN is off
        yield from esp_int16_dense(needs)


BACKEND = Backend({"SOFTMAX": Override(checks=(_check_classes,))}, warnings=_warnings)
