"""Finds the offline plan that gives a graph its smallest head on the device."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from budget.arena.planner import UNPLACED, head_size, place
from budget.model.graph import Graph
from budget.records.models import Buffer
from budget.shrink.edit import Key, tensor_keys
from budget.shrink.packing import pack
from budget.shrink.storage import merge_aliases
from budget.target import round_up


def best_plan(graph: Graph, buffers: Sequence[Buffer], aliases: Mapping[Key, Key]) -> tuple[int, ...] | None:
    """Return the offline plan with the smallest head that is found. None if no plan does better than TFLM.

    `buffers` are the graph's own, as TFLM places them with no plan.
    """
    keys = tensor_keys(graph)
    best, smallest = None, head_size(buffers)
    for offsets, promised in _candidates(merge_aliases(buffers, aliases), smallest):
        plan = plannable(graph, offsets, aliases)
        head = head_size(place([replace(b, offset=_offset(b, plan)) for b in buffers]))
        if head < smallest:
            best, smallest = tuple(plan.get(key, UNPLACED) for key in keys), head
        if promised and head <= promised:
            break
    return best


def plannable(graph: Graph, offsets: Mapping[Key, int], aliases: Mapping[Key, Key]) -> dict[Key, int]:
    """Return the offset of each tensor that a plan may place, from those of the merged buffers."""
    keys = tensor_keys(graph)
    # TFLM looks a variable's offset up by its index within its subgraph, so that entry has to stay empty.
    reserved = {keys[t.index] for subgraph in graph.subgraphs for t in subgraph.tensors if t.is_variable}
    return {key: offsets.get(aliases.get(key, key), UNPLACED) for key in keys if key not in reserved}


def _offset(buffer: Buffer, plan: Mapping[Key, int]) -> int:
    return plan.get((buffer.subgraph, buffer.index), UNPLACED) if buffer.kind == "tensor" else UNPLACED


def _candidates(buffers: Sequence[Buffer], below: int) -> Iterator[tuple[dict[Key, int], int | None]]:
    """Yield sets of offsets for the tensors.

    The last of a search comes with its head: reaching that ends the matter.
    """
    buffers = [replace(buffer, offset=UNPLACED) for buffer in buffers]
    greedy = place(buffers)
    yield _of_tensors(greedy), None
    # The device places scratch by first fit, and may not find the holes that were left for each piece.
    # It always finds one hole for all of a node's, but that is harder to leave.
    for pieces in (buffers, joined_scratch(buffers)):
        found = [
            [replace(buffer, offset=offset) for buffer, offset in zip(pieces, offsets, strict=True)]
            for offsets in pack(pieces, min(below, head_size(greedy)))
        ]
        if not found:
            return
        yield from ((_of_tensors(placed), None) for placed in found[:-1])
        yield _of_tensors(found[-1]), head_size(found[-1])


def _of_tensors(buffers: Sequence[Buffer]) -> dict[Key, int]:
    return {(b.subgraph, b.index): b.offset for b in buffers if b.kind == "tensor"}


def joined_scratch(buffers: Sequence[Buffer]) -> list[Buffer]:
    """Return the buffers, with all of each node's scratch as one."""
    joined = []
    for _, group in itertools.groupby(buffers, key=lambda b: (b.kind, b.subgraph, b.index)):
        pieces = list(group)
        joined.append(replace(pieces[0], size=sum(round_up(piece.size) for piece in pieces)))
    return joined
