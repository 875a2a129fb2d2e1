"""The op into which Vela compiles a network for Arm's Ethos-U NPU."""

from collections.abc import Iterable

from budget.model.graph import Node
from budget.target import Target
from budget.tflm.abi import tensor_bytes
from budget.tflm.kernel import OPAQUE, Allocations, Kernel

OP = "ethos-u"
_SCRATCH, _FAST_SCRATCH = 2, 3  # after the command stream and the weights


def _address_tables(node: Node, target: Target) -> list[int]:
    operands = len(node.inputs) + len(node.outputs)
    return [8 * operands, 4 * operands]


def fast_scratch(nodes: Iterable[Node]) -> int | None:
    """Return the bytes of fast memory that the NPU's driver needs, if it is given any.

    Returns None where no node runs on the NPU.
    """
    sizes = []
    for node in nodes:
        if node.op == OP and node.optional(_SCRATCH) and node.optional(_FAST_SCRATCH):
            fast = node.input(_FAST_SCRATCH)
            is_separate = fast.index != node.input(_SCRATCH).index
            sizes.append(tensor_bytes(fast) if is_separate else 0)
    return max(sizes, default=None)


# The command stream holds the addresses of the model's offline plan.
KERNELS = {
    OP: Kernel("AddEthosU", "* *... -> *...", Allocations(12, "i0", scratch=_address_tables), access=OPAQUE)
}
