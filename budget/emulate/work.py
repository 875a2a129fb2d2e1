"""How much work a node is: its multiply-accumulates, and the instructions beyond which it must be stuck."""

from budget.model.graph import Graph, Node
from budget.tflm.calls import callees
from budget.tflm.releases import NEWEST

# Several times what the slowest kernels take: unoptimised, and with floats in software.
_BASE = 100_000_000
_PER_MAC = 1_000
_PER_ELEMENT = 20_000
_PER_RECORD = 200_000  # while allocating: for each tensor and node, and a hundredth of it for each pair
_LOOP_TURNS = 50  # at the rates above, which is a thousand or more at real ones


def macs(node: Node) -> int | None:
    """Return the multiply-accumulates of one call of the node, or None for an op that is not made of them."""
    kernel = NEWEST.kernel(node)
    return kernel.macs(node) if kernel and kernel.macs else None


def node_limit(node: Node, graph: Graph) -> int:
    """Return the instructions that a node may take. A control op's limit covers the nodes that it calls."""
    if callees(node):
        return _BASE + _LOOP_TURNS * sum(_size(other) for other in graph.nodes if other.subgraph)
    return _BASE + _size(node)


def size(graph: Graph) -> int:
    """Return the work of one inference: its multiply-accumulates plus the elements that are not constant."""
    return sum((macs(node) or 0) + _elements(node, constants=False) for node in graph.nodes)


def allocation_limit(graph: Graph) -> int:
    """Return the instructions that AllocateTensors may take for this graph."""
    records = sum(len(subgraph.tensors) + len(subgraph.nodes) for subgraph in graph.subgraphs)
    return (
        _BASE
        + _PER_RECORD * records
        + _PER_RECORD // 100 * records**2
        + sum(map(_elements, graph.nodes)) * 100
    )


def _size(node: Node) -> int:
    pooled = (
        node.output.count * node.option("filter_width") * node.option("filter_height") if node.outputs else 0
    )
    return _PER_MAC * (macs(node) or pooled) + _PER_ELEMENT * _elements(node, constants=False)


def _elements(node: Node, constants: bool = True) -> int:
    return sum(t.count for t in (*node.operands, *node.outputs) if constants or not t.is_constant)
