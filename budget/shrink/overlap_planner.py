"""Plans a head in which a node's output grows into an input that nothing needs afterwards."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.head import head_buffers
from budget.arena.lifetimes import lifetimes
from budget.arena.planner import UNPLACED
from budget.model.graph import Graph, Node, Tensor
from budget.records.models import Buffer
from budget.shrink import sliding
from budget.shrink.edit import Key, tensor_keys, with_nodes
from budget.shrink.placement import joined_scratch, plannable
from budget.shrink.storage import find_aliases, merge_aliases
from budget.target import round_up
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.backends.cmsis_nn.leads import extra_instructions
from budget.tflm.backends.cmsis_nn.routines import POINTWISE, STRIDED_POINTWISE
from budget.tflm.backends.traced import lead, traced
from budget.tflm.needs import node_needs
from budget.tflm.prepare import Prepared

_MOST_TRIES = 24  # to do without one more rerouted node
_PER_MAC = 1.75  # instructions; CMSIS-NN's best case, so the work of a model is not overrated
_MOST_WORK = 1.1  # of the original's


class Overlapped(NamedTuple):
    """A graph whose offline plan lets outputs grow into inputs, and the nodes that were rerouted for it.

    A rerouted node gives the same result by another routine, which is slower and has a shorter lead.
    """

    graph: Graph  # with its plan
    bound: int  # of its head
    rerouted: tuple[Node, ...]


class _Problem(NamedTuple):
    buffers: list[Buffer]
    leads: sliding.Leads


class _Version(NamedTuple):
    """The graph with no node rerouted, or with all."""

    buffers: list[Buffer]
    leads: dict[int, dict[tuple[Key, Key], int]]  # by node: of its output, on each store that it needs last


def overlapped(graph: Graph, model: Prepared, below: int) -> Iterator[Overlapped]:
    """Yield plans with ever smaller heads, under `below`: with the nodes as they are, then some rerouted."""
    planner = _Planner(graph, model)
    if found := sliding.smallest(*planner.problem(()), below):
        below, offsets = found
        yield planner.result((), offsets)
    if planner.others and (found := sliding.smallest(*planner.problem(planner.others), below)):
        yield planner.result(*planner.fewest(*found))


def all_rerouted(graph: Graph, model: Prepared, head: int) -> Overlapped | None:
    """Return a plan for this head with every node rerouted that can be.

    Returns None if there is no such node, or if no plan is found.
    """
    planner = _Planner(graph, model)
    offsets = sliding.fit(*planner.problem(planner.others), head) if planner.others else None
    return None if offsets is None else planner.result(planner.others, offsets)


def rough_head(model: Prepared, below: int) -> int:
    """Return much the head that `overlapped` finds, in a fraction of the time, or else `below`."""
    planner = _Planner(model.graph, model)
    return sliding.roughly(*planner.problem(planner.others), below)


class _Planner:
    """Turns a graph into problems for `sliding`, and their answers into offline plans.

    A node is named by its index. Only those of the first subgraph overlap: each runs just once.
    """

    def __init__(self, graph: Graph, prepared: Prepared) -> None:
        runtime = prepared.runtime
        facts = traced(runtime)
        assert facts
        self.graph, self.runtime = replace(graph, offline_offsets=None), runtime
        self.aliases, self.spans = find_aliases(graph, runtime), lifetimes(graph)
        plain = prepared._replace(graph=replace(prepared.graph, offline_offsets=None))
        self.leads: dict[tuple[int, int], int | None] = {}
        self.others = {
            node.index: other
            for node in plain.graph.subgraphs[0].nodes
            if node.operands and self.lead(node, node.operands[0]) is not None
            if (other := facts.rerouted(node))
        }
        # Rerouting changes no shape, and nothing that Prepare checks.
        nodes = (each._replace(node=self.other(each.node)) for each in plain.nodes)
        self.versions = [self.version(plain)]
        if self.others:
            self.versions.append(self.version(plain._replace(nodes=tuple(nodes))))

    def other(self, node: Node) -> Node:
        """Return the node in its rerouted form, or as it is if it has none."""
        return node if node.subgraph else self.others.get(node.index, node)

    def with_rerouted(self, rerouted: Collection[int]) -> Graph:
        """Return the graph with the options that reroute these nodes."""
        first, *rest = (subgraph.nodes for subgraph in self.graph.subgraphs)
        nodes = (
            replace(n, options=self.others[n.index].options) if n.index in rerouted else n for n in first
        )
        return with_nodes(self.graph, [nodes, *rest])

    def version(self, model: Prepared) -> _Version:
        """Return a model's buffers, and each node's leads on the inputs that it may overwrite."""
        buffers = joined_scratch(
            merge_aliases(head_buffers(model, node_needs(model), self.spans), self.aliases)
        )
        last = {(b.subgraph, b.index): b.last for b in buffers if b.kind == "tensor"}
        kept = {self.store(tensor.index) for tensor in model.graph.subgraphs[0].outputs}
        leads: dict[int, dict[tuple[Key, Key], int]] = {}
        for node in (each.node for each in model.nodes if not each.node.subgraph):
            own = [(self.store(t.index), self.lead(node, t)) for t in node.operands if not t.is_constant]
            barred = kept | {store for store, distance in own if distance is None}
            leads[node.index] = {
                (self.store(node.output.index), store): round_up(distance or 0)
                for store, distance in own
                if store not in barred and last.get(store) == self.spans.nodes[0, node.index][0]
            }
        return _Version(buffers, leads)

    def lead(self, node: Node, tensor: Tensor) -> int | None:
        """Return a node's lead on an input. The two versions of the graph share most of their nodes."""
        if (key := (id(node), tensor.index)) not in self.leads:
            self.leads[key] = lead(node, tensor, self.runtime)
        return self.leads[key]

    def store(self, tensor: int) -> Key:
        """Return the key of the buffer that holds a tensor of the first subgraph, which aliases share."""
        return self.aliases.get((0, tensor), (0, tensor))

    def problem(self, rerouted: Collection[int]) -> _Problem:
        """Return the buffers and the leads to search with, when these nodes are rerouted."""

        def is_changed(buffer: Buffer) -> bool:
            return buffer.kind == "scratch" and not buffer.subgraph and buffer.index in rerouted

        plain, changed = self.versions[0].buffers, self.versions[-1].buffers
        buffers = [b for b in plain if not is_changed(b)] + [b for b in changed if is_changed(b)]
        places = {(b.subgraph, b.index): i for i, b in enumerate(buffers) if b.kind == "tensor"}
        leads = {
            (places[new], places[old]): distance
            for node in self.graph.subgraphs[0].nodes
            for (new, old), distance in self.versions[node.index in rerouted].leads[node.index].items()
            if new in places
        }
        return _Problem(buffers, leads)

    def fewest(self, head: int, offsets: list[int]) -> tuple[Collection[int], list[int]]:
        """Return the nodes that have to be rerouted for this head, and offsets to go with them."""
        rerouted = set(self.others)
        # A node's routine decides the bound at its own step, and at no other.
        plain = sliding.bounds(*self.problem(()))
        spare = [i for i in self.others if plain.get(self.spans.nodes[0, i][0], 0) <= head]
        # All at once, and then by halves.
        batches = [spare] if spare else []
        for _ in range(_MOST_TRIES):
            if not batches:
                break
            batch = batches.pop(0)
            if (found := sliding.fit(*self.problem(rerouted.difference(batch)), head)) is not None:
                rerouted, offsets = rerouted.difference(batch), found
            elif len(batch) > 1:
                batches += batch[len(batch) // 2 :], batch[: len(batch) // 2]
        return rerouted, offsets

    def result(self, rerouted: Collection[int], offsets: list[int]) -> Overlapped:
        """Return the graph with these nodes rerouted, and with these offsets as its offline plan."""
        problem, graph = self.problem(rerouted), self.with_rerouted(rerouted)
        placed: Mapping[Key, int] = {
            (buffer.subgraph, buffer.index): offset
            for buffer, offset in zip(problem.buffers, offsets, strict=True)
            if buffer.kind == "tensor"
        }
        plan = plannable(graph, placed, self.aliases)
        graph = replace(graph, offline_offsets=tuple(plan.get(key, UNPLACED) for key in tensor_keys(graph)))
        return Overlapped(graph, sliding.bound(*problem), tuple(self.others[i] for i in sorted(rerouted)))


def extra_work_note(rerouted: Sequence[Node]) -> str:
    """Return the note that tells the user about how many more instructions the rerouted nodes take."""
    return (
        f"A slower routine runs {len(rerouted)} of its 1x1 convolutions, for about "
        f"{float(f'{_extra(rerouted):.2g}'):,.0f} more instructions. 'budget measure' counts them."
    )


def is_worth_rerouting(
    original: Prepared, current: Prepared, new: Prepared, rerouted: Sequence[Node]
) -> bool:
    """Whether `new` does without the 1x1 routine, needs no other in its place, and is not much slower."""
    reached = shapes.reached([new])
    is_narrower = reached < shapes.reached([current]) and reached.isdisjoint((POINTWISE, STRIDED_POINTWISE))
    return is_narrower and _macs(new) + _extra(rerouted) / _PER_MAC <= _MOST_WORK * _macs(original)


def _extra(rerouted: Sequence[Node]) -> int:
    return sum(map(extra_instructions, rerouted))


def _macs(model: Prepared) -> int:
    return sum(kernel.macs(node) for node, kernel, *_ in model.nodes if kernel and kernel.macs)
