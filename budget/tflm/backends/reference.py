"""TFLM's own kernels, which the op table describes, with the faults that no other back end inherits."""

from budget.model import Node
from budget.tflm.backends import Backend, Override, unbiased_depthwise
from budget.tflm.kernel import require

# By the type of the output: the sum of a row's exponentials from which the kernel's fixed point gives out.
_SOFTMAX_SUMS = {"int8": 512, "int16": 4096}


def _check_classes(node: Node) -> None:
    """Each class adds up to 1 to the sum, and all of them do so on a flat input."""
    if node.input(0).type != "int8":
        return
    classes, limit = node.output.shape[-1], _SOFTMAX_SUMS[node.output.type]
    require(
        classes < limit,
        f"{node.output} has {classes:,} classes, and from {limit:,} on TFLM's kernel aborts or overflows "
        "when they score alike",
        "Leave the softmax out, which keeps the order of the classes, or do it in float32.",
    )


BACKEND = Backend({"SOFTMAX": Override(checks=(_check_classes,))}, warnings=unbiased_depthwise)
