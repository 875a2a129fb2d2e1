"""Finds the tensors that a model's offline plan lays over each other while both are live."""

import collections
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from budget.arena.lifetimes import NEVER, lifetimes
from budget.arena.planner import UNPLACED
from budget.errors import BudgetError
from budget.model.graph import Graph, Node, Tensor
from budget.shrink.edit import Key, tensor_keys
from budget.shrink.storage import find_aliases
from budget.tflm.abi import tensor_bytes
from budget.tflm.backends import sources
from budget.tflm.backends.leads import Traced
from budget.tflm.backends.traced import lead, traced
from budget.tflm.ops import ethos_u
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime


class Overlap(NamedTuple):
    """A tensor that is written over one which is still live."""

    verdict: Literal["safe", "unsafe", "unknown"]
    what: str
    node: Node | None = None  # whose order of loads and stores decides it


class Overlapping(NamedTuple):
    """The live tensors that a model's offline plan lays over each other."""

    unsafe: tuple[str, ...]  # each in words
    unknown: tuple[str, ...]
    routines: tuple[str, ...]  # of the kernels' library, on which the safe ones rely
    kernels: sources.Standing  # how the user's compare with those that were traced


class _Store(NamedTuple):
    """A tensor, with the copies of it that lie in its place."""

    first: float
    last: float
    start: int
    end: int
    subgraph: int
    tensors: tuple[Tensor, ...]


def find_overlaps(model: Prepared) -> tuple[Overlap, ...]:
    """Return each case of a tensor on a live one in the model's offline plan, with whether it is safe."""
    if model.graph.offline_offsets is None:
        return ()
    writers = {t.index: node for node in model.graph.subgraphs[0].nodes for t in node.outputs}
    return tuple(_judged(old, new, writers, model) for old, new in _pairs(_stores(model)))


def has_overlaps(graph: Graph, runtime: Runtime) -> bool:
    """Whether the graph's offline plan lays tensors over each other while both are live."""
    return graph.offline_offsets is not None and bool(find_overlaps(prepare(graph, runtime)))


def relied_on(graph: Graph, runtime: Runtime) -> Traced | None:
    """Return the kernels whose order of loads and stores the graph's plan relies on. None if it does not.

    It is None too for kernels that were not traced.
    """
    return traced(runtime) if has_overlaps(graph, runtime) else None


def _stores(model: Prepared) -> list[_Store]:
    graph, spans = model.graph, lifetimes(model.graph).tensors
    aliases = find_aliases(graph, model.runtime)
    # The NPU's compiler made the plan, and lays the op's scratch tensor over all the others.
    ignored = {
        (n.subgraph, t.index) for n in graph.nodes if n.op == ethos_u.OP for t in n.operands + n.outputs
    }
    ignored |= model.handles
    outputs = {(0, tensor.index) for tensor in graph.subgraphs[0].outputs}
    groups: dict[tuple[Key, int], list[_Store]] = collections.defaultdict(list)
    for key, offset in zip(tensor_keys(graph), graph.offline_offsets or (), strict=False):
        tensor = graph.subgraphs[key[0]].tensors[key[1]]
        if offset == UNPLACED or key not in spans or key in ignored or not tensor.count:
            continue
        if tensor.is_variable or not tensor.is_constant:
            first = NEVER if tensor.is_variable else spans[key][0]
            last = math.inf if tensor.is_variable or key in outputs else spans[key][1]
            store = _Store(
                first=first,
                last=last,
                start=offset,
                end=offset + tensor_bytes(tensor),
                subgraph=key[0],
                tensors=(tensor,),
            )
            groups[aliases.get(key, key), offset].append(store)
    return [
        min(group, key=lambda store: store.first)._replace(
            last=max(store.last for store in group),
            tensors=tuple(store.tensors[0] for store in sorted(group, key=lambda store: store.first)),
        )
        for group in groups.values()
    ]


def _pairs(stores: Sequence[_Store]) -> Iterator[tuple[_Store, _Store]]:
    """Yield each two stores that share bytes while both are live, the earlier one first."""
    live: list[_Store] = []
    for new in sorted(stores, key=lambda store: store.first):
        live = [old for old in live if old.last >= new.first]
        yield from ((old, new) for old in live if old.start < new.end and new.start < old.end)
        live.append(new)


def _judged(old: _Store, new: _Store, writers: dict[int, Node], model: Prepared) -> Overlap:
    victim, node = old.tensors[0], writers.get(new.tensors[0].index)
    if old.subgraph or new.subgraph or node is None:
        return Overlap("unknown", f"{new.tensors[0]} lies on {victim} while both are live")
    what, indices = f"{node.place} writes its output over {victim}", {t.index for t in old.tensors}
    read = [tensor for tensor in node.operands if tensor.index in indices]
    if old.last > new.first:
        # Of a kernel that is not known, this may be a copy in place.
        may_copy = read and old.start == new.start and model.runtime.access(node).is_opaque
        return Overlap("unknown" if may_copy else "unsafe", f"{what}, which is needed later", node)
    leads = [lead(node, tensor, model.runtime) for tensor in read]
    if not leads or None in leads:
        return Overlap("unknown", what, node)
    needed = max(each or 0 for each in leads)
    if old.start - new.start >= needed:
        return Overlap("safe", what, node)
    if not model.runtime.is_exact:  # its kernels may need less
        return Overlap("unknown", what, node)
    return Overlap("unsafe", f"{what} before it has read all of that", node)


def overlapping_of(model: Prepared, tree: Path | None) -> Overlapping | None:
    """Return what is known of the tensors that a model's plan overlaps, on the kernels of the user's tree."""
    if not (overlaps := find_overlaps(model)):
        return None
    facts = traced(model.runtime)
    seen = sources.standing(model.runtime, tree, facts.sources) if facts else sources.Standing()
    unsafe = tuple(each.what for each in overlaps if each.verdict == "unsafe")
    unknown = tuple(each.what for each in overlaps if each.verdict == "unknown")
    safe = (each.node for each in overlaps if each.verdict == "safe" and each.node)
    # Another version may have other names for its routines.
    routines = {n for node in safe for n in facts.routines(node)} if facts and not seen.difference else set()
    return Overlapping(unsafe=unsafe, unknown=unknown, routines=tuple(sorted(routines)), kernels=seen)


def may_overlap(graph: Graph, runtime: Runtime) -> bool:
    """Whether a firmware's model may overlap live tensors. Its own TFLM may take what `runtime` refuses."""
    try:
        return has_overlaps(graph, runtime)
    except BudgetError:
        return True
