"""Where the library really put each node's memory, found by watching AllocateTensors."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec import Struct

from budget.arena.lifetimes import NEVER, lifetimes
from budget.emulate.library.probe import LayoutMismatch, Probe
from budget.emulate.machine import Run
from budget.emulate.runner import Runner, Span
from budget.model.graph import Node
from budget.target import round_up
from budget.tflm.calls import callees

Key = tuple[int, int]  # a subgraph, and a node's or a tensor's index in it


class Place(Struct, frozen=True):
    """A named range of memory, with the steps of an inference during which it is in use."""

    name: str
    span: Span
    first: int = NEVER  # it is in use from this step
    last: int = 2**62

    @property
    def padded(self) -> Span:
        """The span with the bytes up to the next multiple of 16, which belong to nothing else."""
        return Span(self.span.start, round_up(self.span.end))


def tensor_places(runner: Runner) -> dict[Key, Place]:
    """Return where the interpreter has put each tensor, other than the constants and the resources."""
    spans = lifetimes(runner.graph)
    tensors: dict[Key, Place] = {}
    for number, subgraph in enumerate(runner.graph.subgraphs):
        for tensor in subgraph.tensors:
            if not tensor.is_constant and tensor.type != "resource":
                key = (number, tensor.index)
                name = f"{tensor} of subgraph {number}" if number else str(tensor)
                if tensor.is_variable:  # it is always in use
                    tensors[key] = Place(name, runner.tensor(*key))
                else:
                    first, last = spans.tensors.get(key, (NEVER, NEVER))
                    tensors[key] = Place(name, runner.tensor(*key), first, last)
    return tensors


class ObservedLayout:
    """A record of what each kernel took from the arena. Making one runs AllocateTensors on the probe."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._inits: dict[int, Span] = {}  # by the op data that Init returned
        self._kept: dict[Key, list[Span]] = defaultdict(list)
        self.requests: list[tuple[Node, int]] = []  # for scratch, with the size of each
        self._limit = probe.job.allocation_limit()
        probe.intercept("init", self._init)
        probe.intercept("prepare", self._prepare)
        self.run: Run = probe.allocate()
        if not probe.machine.query("budget_layouts_agree"):
            raise LayoutMismatch
        self.head, self.tail = probe.pointer("head"), probe.pointer("tail")
        spans = [*self._inits.values(), *(span for kept in self._kept.values() for span in kept)]
        self.kernel_bytes = sum(end - start for start, end in spans)
        # Above the kernels' data are the interpreter's own records, which it updates during Invoke.
        self._records = Span(max((span.end for span in spans), default=self.tail), probe.arena.end)

    def _init(self, proceed: Callable[[int], int], *_: int) -> None:
        before = self._probe.pointer("tail")
        data = proceed(self._limit)
        if (after := self._probe.pointer("tail")) < before:
            self._inits[data] = Span(after, before)

    def _prepare(self, proceed: Callable[[int], int], _: int, address: int) -> None:
        probe, query = self._probe, self._probe.machine.query
        node = probe.node = probe.node_at(address)
        before = probe.pointer("tail")
        if proceed(self._limit) & 0xFF:
            return
        probe.node = None
        if (after := probe.pointer("tail")) < before:
            self._kept[node.subgraph, node.index].append(Span(after, before))
        for index in range(len(self.requests), query("budget_request_count")):
            self.requests.append((node, query("budget_request_size", index)))

    def survey(self) -> "Survey":
        """Ask the probe where the tensors, the scratch and the op data are, and return who owns each."""
        probe, query = self._probe, self._probe.machine.query
        spans = lifetimes(probe.graph)
        private: dict[Key, list[Place]] = defaultdict(list)
        for index, (node, size) in enumerate(self.requests):
            key, start = (node.subgraph, node.index), query("budget_scratch", index)
            name = f"scratch {len(private[key])} of {node.place}"
            private[key].append(Place(name, Span(start, start + size), *spans.nodes.get(key, (NEVER, NEVER))))
        shared = [self._records]
        unclaimed = dict(self._inits)
        for node in probe.graph.nodes:
            key = (node.subgraph, node.index)
            init = unclaimed.pop(query("budget_user_data", *key), None)
            kept = [init, *self._kept[key]] if init else self._kept[key]
            if node.op == "ASSIGN_VARIABLE":  # the first to assign a variable allocates it for all
                shared += kept
            else:
                private[key] += (Place(f"the op data of {node.place}", span) for span in kept)
        times = {key: first for key, (first, _) in spans.nodes.items()}
        return Survey(
            tensors=tensor_places(probe),
            private=private,
            shared=(*shared, *unclaimed.values()),
            times=times,
            tail=self.tail,
        )


class Survey(Struct, frozen=True):
    """A map of an allocated arena: whose each part is, and when it is in use."""

    tensors: dict[Key, Place]
    private: dict[Key, list[Place]]  # each node's scratch and op data
    shared: tuple[Span, ...]  # where any node may write
    times: dict[Key, int]  # the step at which each node runs
    tail: int

    def own(self, node: Node) -> Iterator[Place]:
        """Yield the places that the node may write to, apart from the shared ones."""
        if callees(node):  # it copies between the subgraphs
            yield from self.tensors.values()
        for tensor in (*node.outputs, *(operand for operand in node.operands if operand.is_variable)):
            if place := self.tensors.get((node.subgraph, tensor.index)):
                yield place
        yield from self.private[node.subgraph, node.index]

    def live(self, node: Node) -> list[Place]:
        """Return the tensors, the scratch and the op data that are in use while the node runs."""
        time = self.times.get((node.subgraph, node.index), NEVER)
        places = [*self.tensors.values(), *(place for each in self.private.values() for place in each)]
        return [place for place in places if place.first <= time <= place.last]
