"""What shrinking would save, worked out without writing a file or a full search for a plan."""

from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.compute import arenas_for
from budget.arena.planner import lower_bound
from budget.arena.result import Arena
from budget.model.graph import Graph
from budget.shrink.channels import drop_dead_channels
from budget.shrink.flash import distinct_zero_points, drop_unused, read_part, scaled_tensors, used_tensors
from budget.shrink.nodes import drop_needless_reshapes
from budget.shrink.overlap_planner import rough_head
from budget.shrink.storage import find_aliases, merge_aliases, why_fixed
from budget.target import round_up
from budget.tflm.abi import int_array_bytes
from budget.tflm.backends.traced import traced
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime

# What the encoder typically spends on each kind of table, with the reference to it.
_MODEL, _SUBGRAPH, _CODE, _NODE, _OPTIONS, _TENSOR, _QUANTIZATION, _BUFFER = 180, 64, 24, 28, 24, 24, 16, 16
_PLAN = 80
_HANDLE = 4  # of the scratch buffer that a rerouted node asks for


class Savings(NamedTuple):
    """The bytes that shrinking is estimated to save."""

    flash: int  # off the model's file
    sram: int  # off its minimum arena
    overlap: int = 0  # off that again, with `overlap`


def estimate_savings(
    graph: Graph,
    arena: Arena | None,
    runtime: Runtime,
    *,
    overlap: bool = False,
) -> Savings:
    """Return about what shrinking would take off a model's file and its arena.

    `arena` is the graph's own on this target, or None if that is not known. The SRAM figure supposes that the
    head reaches its lower bound with the ops in their present order.
    """
    small, sram, overlapped, is_planned = graph, 0, 0, graph.offline_offsets is not None
    if arena and not why_fixed(graph, runtime):
        small, needs, prepared = _rewritten(graph, runtime), arena, None
        if small is not graph:
            prepared = prepare(small, runtime)
            (needs,) = arenas_for([prepared])
        head = min(needs.head, lower_bound(merge_aliases(needs.buffers, find_aliases(small, runtime))))
        minimum = _minimum(needs, head)
        sram, is_planned = max(0, arena.minimum - minimum), is_planned or minimum < needs.minimum
        if overlap:
            placed = replace(needs, head=head, minimum=min(minimum, arena.minimum))
            overlapped = estimate_overlap(prepared or prepare(small, runtime), placed)
    size = _file_size(small, runtime)
    if is_planned:
        size += _PLAN + 4 * sum(len(subgraph.tensors) for subgraph in small.subgraphs)
    # A plan is never added at the price of a larger file.
    return Savings(len(graph.data) - size, sram, overlapped) if size < len(graph.data) else Savings(0, 0)


def estimate_overlap(model: Prepared, arena: Arena) -> int:
    """Return the bytes that `overlap` would take off the minimum arena of a model that is shrunk already."""
    if not traced(model.runtime) or arena.phase != "steady" or why_fixed(model.graph, model.runtime):
        return 0
    lowest = _minimum(arena, rough_head(model, arena.head))
    return max(0, arena.minimum - lowest - _HANDLE * len(model.nodes))


def _rewritten(graph: Graph, runtime: Runtime) -> Graph:
    small = drop_dead_channels(drop_needless_reshapes(graph, runtime), runtime)
    return graph if small is graph else drop_unused(small, runtime)


def _minimum(arena: Arena, head: int) -> int:
    """Return the minimum that the arena would have with a head of this size."""
    return round_up(max(arena.startup_peak, head + arena.tail))


def _file_size(graph: Graph, runtime: Runtime) -> int:
    used, scaled = used_tensors(graph, runtime), scaled_tensors(graph, runtime)
    blocks: dict[int, memoryview] = {}
    words: set[tuple[float, ...]] = set()  # vectors of 4-byte values
    zero_points: set[tuple[int, ...]] = set()
    quantizations, options = set(), set()
    size = _MODEL + _SUBGRAPH * len(graph.subgraphs) + _CODE * len(graph.ops) + _TENSOR * len(used)
    for subgraph, index in used:
        tensor = graph.subgraphs[subgraph].tensors[index]
        words.add(tensor.shape)
        if tensor.data is not None:
            blocks[id(tensor.data)] = tensor.data
        if tensor.is_quantized and (subgraph, index) in scaled:
            words.add(tensor.scales)
            zero_points.add(distinct_zero_points(tensor))
            quantizations.add((tensor.scales, tensor.zero_point))
    for node in (read_part(node, runtime) for node in graph.nodes):
        size += _NODE + int_array_bytes(len(node.inputs)) + int_array_bytes(len(node.outputs))
        if node.custom_options is not None:
            size += round_up(4 + len(node.custom_options))
        options.add((node.options_table, *node.options.values()))
    size += sum(round_up(len(data) + _BUFFER - 4) + 4 for data in {bytes(block) for block in blocks.values()})
    size += sum(int_array_bytes(len(vector)) for vector in words)
    size += sum(8 + 8 * len(vector) for vector in zero_points)
    return size + _QUANTIZATION * len(quantizations) + _OPTIONS * len(options)
