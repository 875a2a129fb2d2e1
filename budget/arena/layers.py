"""What each layer of a model costs: its constants, its live bytes and its instructions."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from budget.arena.explain import step_uses
from budget.arena.result import Arena
from budget.model.constants import node_bytes
from budget.model.graph import Graph, Node, Tensor
from budget.records.layers import LayerRow, useful_end
from budget.records.measurement import Measurement

_MOST_SHAPES = 3  # of each kind. A concatenation may have hundreds of inputs


def layer_rows(graph: Graph, flash: Sequence[int] | None = None) -> tuple[LayerRow, ...]:
    """Return a row for each node. `flash` has their bytes, if the firmware does not hold the model's file."""
    return tuple(map(_row, graph.nodes, node_bytes(graph) if flash is None else flash))


def with_live_bytes(layers: Iterable[LayerRow], arena: Arena) -> tuple[LayerRow, ...]:
    """Return the layers with the most that is live while each runs, as far as the arena's plan is known."""
    uses, occupied = step_uses(arena)
    live: dict[tuple[int, int], int] = {}
    for use in uses:  # a subgraph has steps of its own for each place that calls it
        live[use.subgraph, use.node] = max(use.live, live.get((use.subgraph, use.node), 0))
    peak = max(occupied.values(), default=0)
    sized = ((layer, live.get((layer.subgraph, layer.node))) for layer in layers)
    return tuple(replace(layer, live=size, peak=bool(size) and size == peak) for layer, size in sized)


def with_instructions(layers: Iterable[LayerRow], found: Measurement | None) -> tuple[LayerRow, ...]:
    """Return the layers with their instructions, if a run could tell them apart. One that never ran has 0."""
    if not (found and found.inference and found.inference.nodes):
        return tuple(layers)
    counts = {(node.subgraph, node.node): node.instructions for node in found.inference.nodes}
    return tuple(replace(layer, instructions=counts.get((layer.subgraph, layer.node), 0)) for layer in layers)


def _row(node: Node, flash: int) -> LayerRow:
    operands = node.operands
    return LayerRow(
        subgraph=node.subgraph,
        node=node.index,
        op=node.op,
        flash=flash,
        name=useful_end(node.output.name) if node.outputs else "",
        inputs=_shapes([tensor for tensor in operands if not tensor.is_constant]),
        outputs=_shapes(node.outputs),
        constants=_shapes([tensor for tensor in operands if tensor.is_constant]),
        type=node.output.type if node.outputs else "",
    )


def _shapes(tensors: Sequence[Tensor]) -> tuple[str, ...]:
    shapes = tuple("x".join(map(str, tensor.shape)) or "scalar" for tensor in tensors[:_MOST_SHAPES])
    return (*shapes, f"{len(tensors) - _MOST_SHAPES} more") if tensors[_MOST_SHAPES:] else shapes
