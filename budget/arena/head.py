"""Lists the buffers that TFLM plans into the head, and the variable tensors that it keeps in the tail."""

from collections.abc import Iterator, Sequence

from budget.arena.lifetimes import NEVER, Lifetimes
from budget.arena.planner import UNPLACED
from budget.errors import BudgetError
from budget.model.graph import Graph, Tensor
from budget.records.models import Buffer
from budget.tflm.abi import tensor_bytes
from budget.tflm.kernel import Needs
from budget.tflm.prepare import Prepared


def _tensors(graph: Graph) -> Iterator[tuple[int, Tensor, int]]:
    """Yield each tensor with its subgraph and its offset in the offline plan."""
    offsets = iter(graph.offline_offsets or ())
    for index, subgraph in enumerate(graph.subgraphs):
        for tensor in subgraph.tensors:
            yield index, tensor, next(offsets, UNPLACED)


def head_buffers(model: Prepared, needs: Sequence[Needs], spans: Lifetimes) -> list[Buffer]:
    """Return the tensors and scratch buffers that go into the head, each with its lifetime.

    They are in TFLM's order, which breaks the planner's ties. Only an offline plan has given any an offset.
    """
    buffers = []
    for subgraph, tensor, offset in _tensors(model.graph):
        key, size = (subgraph, tensor.index), tensor_bytes(tensor)
        if tensor.is_variable:
            is_planned = offset != UNPLACED
        else:
            is_planned = size > 0 and not tensor.is_constant and key not in model.handles
        if is_planned:
            first, last = spans.tensors.get(key, (NEVER, NEVER))
            name = tensor.name or f"tensor {tensor.index}"
            buffers.append(Buffer(name, "tensor", *key, size=size, first=first, last=last, offset=offset))
    for need in needs:
        node = need.node
        key = (node.subgraph, node.index)
        if need.scratch and key not in spans.nodes:
            raise BudgetError(
                "nothing calls this subgraph, so TFLM would plan its scratch from uninitialised memory",
                file=model.graph.source,
                place=node.place,
                fix="Convert the model with one signature.",
            )
        for number, size in enumerate(need.scratch):
            first, last = spans.nodes[key]
            name = f"scratch {number} of {node.place}"
            buffers.append(Buffer(name, "scratch", *key, size=size, first=first, last=last))
    return buffers


def tail_variables(graph: Graph) -> Iterator[Tensor]:
    """Yield the variable tensors that TFLM keeps in the tail, since no offline plan places them.

    Raises BudgetError for one that the plan leaves with no memory at all.
    """
    for subgraph, tensor, offset in _tensors(graph):
        if not tensor.is_variable:
            continue
        # TFLM looks the offset up by the index within the subgraph, which is right for subgraph 0 only.
        if graph.offline_offsets is None or graph.offline_offsets[tensor.index] == UNPLACED:
            yield tensor
        elif offset == UNPLACED:
            raise BudgetError(
                f"with this offline plan, TFLM gives the variable {tensor} no memory",
                file=graph.source,
                place=f"subgraph {subgraph}",
                fix="Give the variable an offset, or remove the plan.",
            )
