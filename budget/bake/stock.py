"""The user's own TFLM with one model, set up so that each piece of its memory can be told apart."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.bake.linked import Linked
from budget.bake.recording import HeadBuffer, Key, Refusal
from budget.emulate.cpu import Trap
from budget.emulate.layout import ObservedLayout
from budget.emulate.library.probe import LARGEST_ARENA, Probe
from budget.emulate.machine import Interceptor, Machine, Run
from budget.emulate.runner import Job, Span, Stage
from budget.emulate.unicorn_cpu import CortexM
from budget.files import MIB
from budget.model.graph import Node
from budget.target import round_up

_POOL_SIZE, _POOL_HEADER = 128 * MIB, 16
_GAP = 64  # between two buffers, so that a pointer to the end of one is not into the next


class Addresses(NamedTuple):
    """Where one run has each kind of memory."""

    code: int
    data: int
    model: int
    arena: int
    pool: int
    pool_gap: int


# Between the runs, each thing moves by a distance of its own. Every distance is above 2**24 and has a low
# byte that is not zero, so a small field that is written over part of a stale pointer cannot pass for one.
FIRST = Addresses(0x0800_0000, 0x2000_0000, 0x1000_0000, 0x6000_0000, 0x4000_0000, 32)
SECOND = Addresses(0x0900_0050, 0x2200_0060, 0x1300_0070, 0x6400_0090, 0x4500_0030, 32 + 256)


class Abi(NamedTuple):
    """The sizes, offsets and virtual slots of TFLM's types, as the user's compiler lays them out."""

    tensor: int
    tensor_data: int
    eval_tensor: int
    node: int
    node_inputs: int
    context: int
    context_impl: int
    context_get_eval_tensor: int
    context_get_scratch_buffer: int
    context_report_error: int
    context_get_external_context: int
    micro_context: int
    get_eval_tensor: int
    get_scratch_buffer: int
    graph: int
    invoke_subgraph: int
    num_subgraph_inputs: int
    get_subgraph_input: int
    num_subgraph_outputs: int
    get_subgraph_output: int
    num_subgraphs: int
    get_resource_variables: int


class Allocation(NamedTuple):
    """A persistent allocation, or one record of an array of them."""

    start: int
    end: int
    alignment: int


class Stock(Probe):
    """A probe whose persistent allocations lie apart from each other. Making one runs AllocateTensors.

    With `spreads`, so do its tensors and its scratch, and then no plan or overlap can change a result.
    """

    def __init__(self, linked: Linked, cpu: str, job: Job, at: Addresses, *, spreads: bool) -> None:
        super().__init__(Machine(linked.program, cpu), job, model_at=at.model, arena_at=at.arena)
        assert isinstance(self.machine.cpu, CortexM)
        self.linked, self.at, self.cpu, query = linked, at, self.machine.cpu, self.machine.query
        self._on_invoke: Interceptor | None = None
        self.create_allocator(0, LARGEST_ARENA)
        self.machine.add_ram(at.pool, _POOL_SIZE)
        query("budget_use_pool", at.pool, _POOL_SIZE, at.pool_gap)
        self.statics = [Span(e.start, e.end) for e in linked.extents if e.is_writable and e.file != "probe.o"]
        before = [self.read(span) for span in self.statics]
        self.create_interpreter()
        with self.watching(
            [Span(e.start, e.end) for e in linked.own_variables], read=self._on_own_read, write=None
        ):
            layout = ObservedLayout(self)
        self.set_up_statics = [
            span for span, old in zip(self.statics, before, strict=True) if self.read(span) != old
        ]
        self.abi = Abi(*self.machine.words(query("budget_abi"), len(Abi._fields)))
        keys = [(node.subgraph, node.index) for node in self.graph.nodes]
        self.nodes = {key: query("budget_node", *key) for key in keys}
        self.evals = {key: query("budget_eval_of", *key) for key in keys}
        self.context, self.head = query("budget_context"), layout.head - at.arena
        self.scratch_count = len(layout.requests)
        self.buffers: dict[HeadBuffer, Span] = {}  # where each now lies
        self._place_buffers(layout, spreads)
        self.changing = Span(
            at.arena, max([layout.head, *(span.end for span in self.buffers.values())]) + _GAP
        )
        self.pool = Span(at.pool, query("budget_pool"))
        self.prepared = self.read(self.pool)  # as AllocateTensors left it
        self.allocations = list(self._allocations())

    def read(self, span: Span) -> bytes:
        """Return the bytes of a span."""
        return self.machine.read(span.start, span.end - span.start)

    def structure_sizes(self, names: Sequence[str]) -> dict[str, int]:
        """Return the size of each of CMSIS-NN's structures, given the names that the probe was built with."""
        sizes = self.machine.words(self.machine.query("budget_abi") + 4 * len(self.abi), len(names))
        return dict(zip(names, sizes, strict=True))

    def is_address(self, word: int) -> bool:
        """Whether a word points into any of this run's memory."""
        try:
            return bool(self.cpu.read(word, 1))
        except Trap:
            return False

    def restart(self) -> None:
        """Undo every inference so far, and leave the head dirty."""
        self.machine.write(self.pool.start, self.prepared)
        self.machine.write(self.changing.start, dirt(self.changing.end - self.changing.start))
        self.machine.query("budget_enter_subgraph", 0)
        self.reset()

    def reset(self) -> None:
        """Call the interpreter's Reset."""
        self.machine.query("budget_reset", limit=self.job.allocation_limit())

    def infer(self, inputs: tuple[bytes, ...], before: Callable[[Node], None]) -> Run:
        """Run one inference, whatever its status. `before` is called as each node starts."""

        def around(node: Node, run: Callable[[], None]) -> None:
            before(node)
            run()

        self.job = replace(self.job, inputs=inputs)
        return self.invoke(around)

    def run_invoke(self, limit: int) -> Run:
        """Call Invoke, and leave its status to the caller: a streaming model ends some inferences early."""
        self.call = "Invoke"
        return self.machine.call("budget_invoke", limit=limit)

    def intercept(self, stage: Stage, interceptor: Interceptor) -> None:
        """Take over a stage's functions. For invoke, a later interceptor replaces the earlier one."""

        def forward(proceed: Callable[[int], int], context: int, node: int) -> None:
            assert self._on_invoke
            self._on_invoke(proceed, context, node)

        if stage != "invoke" or self._on_invoke is None:
            super().intercept(stage, forward if stage == "invoke" else interceptor)
        if stage == "invoke":
            self._on_invoke = interceptor

    @contextlib.contextmanager
    def watching(
        self,
        spans: Sequence[Span],
        *,
        read: Callable[[int], None] | None,
        write: Callable[[int], None] | None,
    ) -> Iterator[None]:
        """Within the block, pass the address of each read and of each write in these spans to its handler."""
        with contextlib.ExitStack() as hooks:
            for start, end in (span for span in spans if span.start < span.end):
                if read:
                    hooks.callback(self.cpu.watch_reads(start, end, read))
                if write:
                    hooks.callback(self.cpu.watch(start, end, lambda address, *_: write(address)))
            yield

    def _on_own_read(self, address: int) -> None:
        """Refuse a kernel of the user's whose set-up depends on a variable, which the application may set."""
        name = self.linked.variable_at(address)
        raise Refusal(f"Init or Prepare of your own kernel reads {name}, and would not run on the device")

    def _place_buffers(self, layout: ObservedLayout, spreads: bool) -> None:
        """List the buffers of the head, and with `spreads` move each to a place of its own above the head."""
        survey, query, base = layout.survey(), self.machine.query, self.at.arena
        found: list[tuple[HeadBuffer, str, tuple[int, ...]]] = []
        for key, place in survey.tensors.items():
            start, end = place.span
            if base <= start < end <= layout.head:
                buffer = HeadBuffer(place.name, key, None, end - start, place.first, place.last, start - base)
                found.append((buffer, "budget_move_tensor", key))
        for index, (node, size) in enumerate(layout.requests):
            owner: Key = node.subgraph, node.index
            time, start = survey.times.get(owner, -1), query("budget_scratch", index)
            if size and base <= start <= layout.head:
                buffer = HeadBuffer(
                    f"scratch {index}, of {node.place}", None, owner, size, time, time, start - base
                )
                found.append((buffer, "budget_move_scratch", (index,)))
        free = round_up(layout.head) + _GAP
        for buffer, move, arguments in found:
            start = free if spreads else base + buffer.offset
            self.buffers[buffer] = Span(start, start + buffer.size)
            if spreads:
                query(move, *arguments, start)
                free += round_up(buffer.size) + _GAP
        if free > layout.tail:
            raise Refusal(f"its tensors take more than the {LARGEST_ARENA // MIB} MiB that can be recorded")

    def _allocations(self) -> Iterator[Allocation]:
        """Yield the allocations of the pool in order. An array of tensors or nodes counts as its records."""
        arrays: dict[int, list[Allocation]] = {}
        for number, subgraph in enumerate(self.graph.subgraphs):
            first, size = self.machine.query("budget_eval_tensor", number, 0), self.abi.eval_tensor
            nodes = [self.nodes[number, node.index] for node in subgraph.nodes]
            tensors = list(range(first, first + size * len(subgraph.tensors), size))
            for starts, length in ((tensors, size), (nodes, self.abi.node)):
                if starts:
                    arrays[starts[0]] = [Allocation(start, start + length, 4) for start in starts]
        position = self.pool.start
        while position < self.pool.end:
            size, alignment = self.machine.words(position, 2)
            start = position + _POOL_HEADER
            yield from arrays.get(start) or [Allocation(start, start + size, min(alignment, 16))]
            position += round_up(size) + self.at.pool_gap


def dirt(size: int) -> bytes:
    """Return bytes that stand for whatever RAM holds at first. A longer run starts with a shorter one."""
    return (random.Random(0).randbytes(4099) * (size // 4099 + 1))[:size]
