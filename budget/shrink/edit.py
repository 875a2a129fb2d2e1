"""Changes to a Graph that keep its indices, its references and its offline plan consistent."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from budget.arena.planner import UNPLACED
from budget.model.graph import Graph, Node, Subgraph, Tensor

Key = tuple[int, int]  # a subgraph, and a tensor's or a node's index in it


def with_tensors(graph: Graph, change: Callable[[int, Tensor], Tensor | None]) -> Graph:
    """Return the graph with each tensor changed, merged or removed, and the rest numbered again.

    `change(subgraph, tensor)` returns the tensor, edited or not, or an earlier one to merge it with. None
    removes a tensor that nothing refers to.
    """
    old_offsets = iter(graph.offline_offsets or ())
    subgraphs, offsets = [], []
    for number, subgraph in enumerate(graph.subgraphs):
        tensors: list[Tensor] = []
        new: dict[int, Tensor] = {}
        for tensor in subgraph.tensors:
            changed, offset = change(number, tensor), next(old_offsets, UNPLACED)
            if changed and changed.index != tensor.index:
                new[tensor.index] = new[changed.index]
            elif changed:
                moved = changed.index != len(tensors)
                new[tensor.index] = replace(changed, index=len(tensors)) if moved else changed
                tensors.append(new[tensor.index])
                offsets.append(offset)
        nodes = tuple(
            replace(
                node,
                inputs=tuple(tensor and new[tensor.index] for tensor in node.inputs),
                outputs=_look_up(node.outputs, new),
                intermediates=_look_up(node.intermediates, new),
            )
            for node in subgraph.nodes
        )
        ends = _look_up(subgraph.inputs, new), _look_up(subgraph.outputs, new)
        subgraphs.append(Subgraph(tuple(tensors), nodes, *ends))
    plan = None if graph.offline_offsets is None else tuple(offsets)
    return replace(graph, subgraphs=tuple(subgraphs), offline_offsets=plan)


def with_nodes(graph: Graph, nodes: Sequence[Iterable[Node]]) -> Graph:
    """Return the graph with these nodes in each subgraph, in this order."""
    subgraphs = (
        replace(subgraph, nodes=tuple(n if n.index == i else replace(n, index=i) for i, n in enumerate(own)))
        for subgraph, own in zip(graph.subgraphs, nodes, strict=True)
    )
    return replace(graph, subgraphs=tuple(subgraphs))


def relinked(subgraph: Subgraph, tensors: Sequence[Tensor], nodes: Iterable[Node]) -> Subgraph:
    """Return the subgraph with these nodes, each of which refers to `tensors[i]` where it had tensor `i`."""
    new = dict(enumerate(tensors))
    linked = tuple(
        replace(
            node,
            index=index,
            inputs=tuple(tensor and new[tensor.index] for tensor in node.inputs),
            outputs=_look_up(node.outputs, new),
        )
        for index, node in enumerate(nodes)
    )
    # A tensor that another has replaced keeps its place, so that no index changes.
    listed = tuple(t if t.index == index else subgraph.tensors[index] for index, t in new.items())
    return Subgraph(listed, linked, _look_up(subgraph.inputs, new), _look_up(subgraph.outputs, new))


def tensor_keys(graph: Graph) -> list[Key]:
    """Return the key of every tensor, in the order of the offline plan."""
    return [(number, t.index) for number, subgraph in enumerate(graph.subgraphs) for t in subgraph.tensors]


def _look_up(tensors: Iterable[Tensor], new: dict[int, Tensor]) -> tuple[Tensor, ...]:
    return tuple(new[tensor.index] for tensor in tensors)
