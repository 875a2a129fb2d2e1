"""What a runtime is known to allow of an output that overlaps its input."""

from pathlib import Path

from budget.model.graph import Node, Tensor
from budget.target import CMSIS_NN, REFERENCE, Target
from budget.tflm.backends import reference_leads, sources
from budget.tflm.backends.cmsis_nn import leads as cmsis_leads
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.backends.leads import SLIDING, Traced, is_traced
from budget.tflm.runtime import Runtime

_TRACED = {REFERENCE.name: reference_leads.TRACED, CMSIS_NN.name: cmsis_leads.TRACED}


def traced(runtime: Runtime) -> Traced | None:
    """Return what is known of the order in which a runtime's kernels read and write.

    Returns None for kernels, a core, a compiler or a release that was not traced.
    """
    found = _TRACED.get(runtime.target.kernels)
    return found if found and found.covers(runtime.target) and runtime.is_exact else None


def source_files(target: Target, tree: Path | None) -> tuple[Path, ...]:
    """Return the files of the tree whose change would end what is known of its leads and its routines."""
    facts = traced(Runtime(target))
    return sources.compare(tree, {**facts.sources, **shapes.SOURCES}).found if facts else ()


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
