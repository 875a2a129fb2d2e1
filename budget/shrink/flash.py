"""The edits that make a model's file smaller."""

from collections.abc import Hashable

from msgspec.structs import replace

from budget.model.graph import Graph, Node, Tensor
from budget.shrink.edit import Key, with_nodes, with_tensors
from budget.target import Quirk
from budget.tflm.runtime import Runtime


def trim_quantization(graph: Graph, runtime: Runtime) -> Graph:
    """Drop the scales that no kernel reads, and store a repeated zero point once."""
    read = scaled_tensors(graph, runtime)

    def trim(subgraph: int, tensor: Tensor) -> Tensor:
        if not tensor.is_quantized or (subgraph, tensor.index) not in read:
            has_any = tensor.scales or tensor.zero_points
            return replace(tensor, scales=(), zero_points=(), quantized_dimension=0) if has_any else tensor
        if Quirk.EVERY_ZERO_POINT in runtime.target.quirks:
            return tensor
        return replace(tensor, zero_points=distinct_zero_points(tensor))

    return with_tensors(graph, trim)


def scaled_tensors(graph: Graph, runtime: Runtime) -> set[Key]:
    """Return the tensors whose quantisation a kernel or the application may read."""
    read = {(0, tensor.index) for tensor in graph.subgraphs[0].inputs + graph.subgraphs[0].outputs}
    # Resetting a variable tensor fills it with its zero point.
    read |= {(n, t.index) for n, s in enumerate(graph.subgraphs) for t in s.tensors if t.is_variable}
    for node in graph.nodes:
        access = runtime.access(node)
        if access.reads_scales:
            unscaled = access.unscaled(node)
            inputs = [t for position, t in enumerate(node.inputs) if t and position not in unscaled]
            read |= {(node.subgraph, t.index) for t in (*inputs, *node.outputs, *node.intermediates)}
    return read


def distinct_zero_points(tensor: Tensor) -> tuple[int, ...]:
    """Return the zero points that a tensor has to store: all if they differ, or else the first.

    TFLM repeats the first zero point for every channel unless there is one for each.
    """
    differ = len(tensor.zero_points) == len(tensor.scales) and len(set(tensor.zero_points)) > 1
    return tensor.zero_points if differ else tensor.zero_points[:1]


def drop_unused(graph: Graph, runtime: Runtime) -> Graph:
    """Drop the operands that their kernel never reads, and then the tensors that nothing refers to."""
    graph = with_nodes(graph, [[read_part(n, runtime) for n in s.nodes] for s in graph.subgraphs])
    used = used_tensors(graph, runtime)
    # A model with no tensor is not a model.
    used = used or {(0, 0)}
    return with_tensors(graph, lambda subgraph, tensor: tensor if (subgraph, tensor.index) in used else None)


def used_tensors(graph: Graph, runtime: Runtime) -> set[Key]:
    """Return the tensors that a subgraph takes or returns, or that a kernel reads or writes."""
    used = {(n, t.index) for n, s in enumerate(graph.subgraphs) for t in s.inputs + s.outputs}
    for node in (read_part(node, runtime) for node in graph.nodes):
        used |= {(node.subgraph, t.index) for t in node.operands + node.outputs + node.intermediates}
    return used


def read_part(node: Node, runtime: Runtime) -> Node:
    """Return the node without the inputs and the intermediates that its kernel never looks at."""
    access = runtime.access(node)
    unread = access.unread(node)
    if access.is_opaque or not (unread or node.intermediates):
        return node
    # None of TFLM's own kernels looks at a node's intermediates.
    inputs = tuple(tensor for position, tensor in enumerate(node.inputs) if position not in unread)
    return replace(node, inputs=inputs, intermediates=())


def merge_data(graph: Graph) -> Graph:
    """Let constants with the same bytes hold the same object, which is then stored once."""
    fixed = _written_constants(graph)
    by_content: dict[bytes, memoryview] = {}
    by_identity: dict[int, memoryview] = {}

    def merge(subgraph: int, tensor: Tensor) -> Tensor:
        if tensor.data is None or (subgraph, tensor.index) in fixed:
            return tensor
        if id(tensor.data) not in by_identity:
            by_identity[id(tensor.data)] = by_content.setdefault(bytes(tensor.data), tensor.data)
        return replace(tensor, data=by_identity[id(tensor.data)])

    return with_tensors(graph, merge)


def merge_tensors(graph: Graph) -> Graph:
    """Keep one tensor for constants that differ only in name, since each costs arena as well.

    `merge_data` has to come first.
    """
    fixed = _written_constants(graph)
    first: dict[Hashable, Tensor] = {}

    def merge(subgraph: int, tensor: Tensor) -> Tensor:
        if tensor.data is None or tensor.is_variable or (subgraph, tensor.index) in fixed:
            return tensor
        quantization = tensor.scales, tensor.zero_points, tensor.quantized_dimension
        return first.setdefault((subgraph, id(tensor.data), tensor.type, tensor.shape, quantization), tensor)

    return with_tensors(graph, merge)


def _written_constants(graph: Graph) -> set[Key]:
    """Return the tensors whose data, if they have any, must not be shared: each subgraph's inputs.

    An input may have data, and a model that is kept in RAM lets the caller overwrite it.
    """
    return {(number, t.index) for number, subgraph in enumerate(graph.subgraphs) for t in subgraph.inputs}
