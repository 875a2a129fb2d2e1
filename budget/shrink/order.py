"""Searches for an order of the ops in which fewer bytes are live at once."""

import collections
import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from budget.arena.planner import lower_bound
from budget.model.graph import Graph, Node, Subgraph, Tensor
from budget.records.models import Buffer
from budget.shrink.edit import Key, with_nodes
from budget.target import round_up
from budget.tflm.calls import callees
from budget.tflm.runtime import Runtime

MAX_WORK = 150_000  # partial orders looked at, over all subgraphs


class _Op(NamedTuple):
    """A node as the search sees it. Sets of nodes are bit masks."""

    after: int  # the nodes that must run before it
    makes: int  # bytes that become live
    borrows: int  # bytes that are live only while it runs
    frees: tuple[tuple[int, int], ...]  # (nodes, bytes): the bytes die once all those nodes have run


class _Partial(NamedTuple):
    """The start of an order."""

    peak: int
    live: int
    done: int
    ready: tuple[int, ...]
    last: int
    before: "_Partial | None"


def reorder(graph: Graph, buffers: Sequence[Buffer], aliases: Mapping[Key, Key], runtime: Runtime) -> Graph:
    """Return the graph with its ops in the order that was found to keep the fewest bytes live at once.

    `buffers` are the graph's own, with aliases merged. The result has no offline plan worth keeping.
    """
    by_subgraph = collections.defaultdict(list)
    for buffer in buffers:
        by_subgraph[buffer.subgraph].append(buffer)
    peaks = {number: lower_bound(own) for number, own in by_subgraph.items()}
    nodes = sum(len(subgraph.nodes) for subgraph in graph.subgraphs)
    orders = []
    for number, subgraph in enumerate(graph.subgraphs):
        roots = {copy[1]: source[1] for copy, source in aliases.items() if copy[0] == number}
        ops, live = _describe(subgraph, by_subgraph[number], roots, peaks, runtime)
        orders.append([subgraph.nodes[index] for index in _search(ops, live, MAX_WORK // max(nodes, 1))])
    return with_nodes(graph, orders)


def _describe(
    subgraph: Subgraph,
    buffers: Sequence[Buffer],
    roots: Mapping[int, int],
    peaks: Mapping[int, int],
    runtime: Runtime,
) -> tuple[list[_Op], int]:
    """Return the ops, and the bytes that are live before the first."""
    sizes = {b.index: round_up(b.size) for b in buffers if b.kind == "tensor"}
    scratch: collections.Counter[int] = collections.Counter()
    for buffer in buffers:
        if buffer.kind == "scratch":
            scratch[buffer.index] += round_up(buffer.size)

    def stores(tensors: Iterable[Tensor]) -> set[int]:
        return {roots.get(tensor.index, tensor.index) for tensor in tensors} & sizes.keys()

    users: dict[int, int] = collections.defaultdict(int)
    for node in subgraph.nodes:
        for store in stores(node.operands + node.outputs):
            users[store] |= 1 << node.index
    kept = stores(subgraph.outputs)
    ops = [
        _Op(
            after=after,
            makes=sum(sizes.get(tensor.index, 0) for tensor in node.outputs),
            borrows=scratch[node.index] + max((peaks.get(callee, 0) for callee in callees(node)), default=0),
            frees=tuple(
                (users[store], sizes[store]) for store in stores(node.operands + node.outputs) - kept
            ),
        )
        for node, after in zip(subgraph.nodes, _dependencies(subgraph.nodes, runtime), strict=True)
    ]
    return ops, sum(sizes[store] for store in stores(subgraph.inputs) if store in users or store in kept)


def _dependencies(nodes: Sequence[Node], runtime: Runtime) -> list[int]:
    """Return, for each node, a mask of the nodes that must run before it.

    Data flows forward, stateful ops keep their order, and nothing crosses an op that is not known.
    """
    writers: dict[int, int] = {}
    stateful = barrier = since_barrier = 0
    masks = []
    for node in nodes:
        access, bit, after = runtime.access(node), 1 << node.index, barrier
        for tensor in node.operands:
            after |= writers.get(tensor.index, 0)
        if access.is_stateful or any(tensor.is_variable for tensor in node.operands + node.outputs):
            after, stateful = after | stateful, bit
        if access.is_opaque:
            after, barrier, since_barrier = after | since_barrier, bit, 0
        since_barrier |= bit
        writers |= dict.fromkeys((tensor.index for tensor in node.outputs), bit)
        masks.append(after)
    return masks


def _search(ops: Sequence[_Op], live: int, work_per_op: int) -> list[int]:
    """Return the best order of the ops that a beam search finds, over the sets of ops that have run.

    The search is exhaustive where the beam holds them all.
    """
    followers: list[list[int]] = [[] for _ in ops]
    for index, op in enumerate(ops):
        mask = op.after
        while mask:
            earlier = mask.bit_length() - 1
            followers[earlier].append(index)
            mask ^= 1 << earlier
    beam = [_Partial(live, live, 0, tuple(i for i, op in enumerate(ops) if not op.after), -1, None)]
    for _ in ops:
        steps = [(partial, index) for partial in beam for index in partial.ready[: work_per_op or 1]]
        best: dict[int, tuple[int, int, int]] = {}
        for number, (partial, index) in enumerate(steps):
            op, done = ops[index], partial.done | 1 << index
            peak = max(partial.peak, partial.live + op.makes + op.borrows)
            if done not in best or peak < best[done][0]:
                freed = sum(size for users, size in op.frees if users & done == users)
                best[done] = (peak, partial.live + op.makes - freed, number)
        beam, work = [], 0
        for peak, live, number in heapq.nsmallest(work_per_op or 1, best.values()):
            partial, index = steps[number]
            done = partial.done | 1 << index
            ready = [i for i in partial.ready if i != index]
            ready += (i for i in followers[index] if ops[i].after & done == ops[i].after)
            beam.append(_Partial(peak, live, done, tuple(sorted(ready)), index, partial))
            work += len(ready)
            if work >= work_per_op:
                break
    order, end = [], beam[0]
    while end.before:
        order.append(end.last)
        end = end.before
    return order[::-1]
