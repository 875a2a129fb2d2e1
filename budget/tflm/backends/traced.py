"""What a runtime is known to allow of an output that overlaps its input."""

from budget.model.graph import Node, Tensor
from budget.target import CMSIS_NN, REFERENCE
from budget.tflm.backends import reference_leads
from budget.tflm.backends.cmsis_nn import leads as cmsis_leads
from budget.tflm.backends.leads import SLIDING, Traced, is_traced
from budget.tflm.runtime import Runtime

_TRACED = {REFERENCE.name: reference_leads.TRACED, CMSIS_NN.name: cmsis_leads.TRACED}


def traced(runtime: Runtime) -> Traced | None:
    """Return what is known of the order in which a runtime's kernels read and write.

    Returns None for kernels, a core or a compiler that was not traced. One version of TFLM was, so for any
    other this is only what to expect, and a run has to verify it.
    """
    found = _TRACED.get(runtime.target.kernels)
    return found if found and found.covers(runtime.target) else None


def lead(node: Node, tensor: Tensor, runtime: Runtime) -> int | None:
    """Return the least distance in bytes from the start of the node's output up to that of this input.

    Returns None if it is not known.
    """
    facts = traced(runtime)
    if not facts or runtime.access(node).is_opaque or not is_traced(node):
        return None
    if node.op not in SLIDING:
        # With a broadcast, the order of the elements is the kernel's own.
        return 0 if all(operand.shape == node.output.shape for operand in node.operands) else None
    is_weight = any(operand.index == tensor.index for operand in node.operands[1:])
    return None if is_weight else facts.lead(node)
