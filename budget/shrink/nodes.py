"""Removes the nodes that the outputs do not need."""

import collections

from msgspec.structs import replace

from budget.model.graph import Graph, Node, Subgraph, Tensor
from budget.shrink.edit import relinked
from budget.tflm.runtime import Runtime


def drop_needless_reshapes(graph: Graph, runtime: Runtime) -> Graph:
    """Return the graph without the RESHAPEs that no reader needs, or `graph` itself if there are none.

    A new graph has no offline plan, and may have tensors that nothing uses.
    """
    subgraphs = tuple(_without_reshapes(subgraph, runtime) for subgraph in graph.subgraphs)
    is_same = all(new is old for new, old in zip(subgraphs, graph.subgraphs, strict=True))
    return graph if is_same else replace(graph, subgraphs=subgraphs, offline_offsets=None)


def _without_reshapes(subgraph: Subgraph, runtime: Runtime) -> Subgraph:
    readers: dict[int, list[tuple[Node, int]]] = collections.defaultdict(list)
    for node in subgraph.nodes:
        for position, tensor in enumerate(node.inputs):
            if tensor:
                readers[tensor.index].append((node, position))
    outputs = {tensor.index for tensor in subgraph.outputs}
    tensors, nodes = list(subgraph.tensors), []
    for node in subgraph.nodes:
        if node.op == "RESHAPE" and not node.is_custom and node.output.index not in outputs:
            source, copy = tensors[node.input(0).index], node.output
            # A kernel that is not known might write to its input.
            users = [node, *(user for t in (source, copy) for user, _ in readers[t.index])]
            if (
                not any(runtime.access(user).is_opaque for user in users)
                and not any(t.is_variable or t.is_constant for t in (source, copy))
                and all(_can_read(*reader, source, copy) for reader in readers[copy.index])
            ):
                tensors[copy.index] = source
                continue
        nodes.append(node)
    return subgraph if len(nodes) == len(subgraph.nodes) else relinked(subgraph, tensors, nodes)


def _can_read(node: Node, position: int, source: Tensor, copy: Tensor) -> bool:
    """Whether the node does the same with `source` as with its reshaped copy."""
    if node.op == "RESHAPE" and position == 0:
        return True
    if (source.type, source.scales, source.zero_points) != (copy.type, copy.scales, copy.zero_points):
        return False
    # A dense layer takes its sizes from its weights and its output. Older TFLMs allow 5 dimensions.
    return node.op == "FULLY_CONNECTED" and position == 0 and source.rank <= 5
