"""Catch every write that a node makes, in or beside the arena, to memory that is not its own."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from budget.emulate.layout import Survey
from budget.emulate.library.probe import GUARD
from budget.emulate.runner import Runner, Span
from budget.model.graph import Node
from budget.records.measurement import Overrun

_MOST_WRITES = 100_000  # of one node, after which it is no longer watched: each costs a call into Python
_MOST_OVERRUNS = 50


class WriteWatch:
    """A watch on the arena and its surroundings, which records each node's writes outside its own memory."""

    def __init__(self, probe: Runner, survey: Survey) -> None:
        self._probe, self._survey = probe, survey
        self._found: dict[tuple[str, str], Overrun] = {}
        self._nodes: list[Node] = []  # a control op, then the node that it has called
        self._hooks: list[Callable[[], None]] = []
        self._writes: list[tuple[int, int, int]] = []  # address, size and program counter

    @property
    def overruns(self) -> tuple[Overrun, ...]:
        """The overruns found so far, the harmful ones first, and no more than `_MOST_OVERRUNS`."""
        return tuple(sorted(self._found.values(), key=lambda overrun: not overrun.harmful)[:_MOST_OVERRUNS])

    @contextlib.contextmanager
    def during(self, node: Node) -> Iterator[None]:
        """Charge the writes made within the block to this node. Blocks nest, as a control op's calls do."""
        self._stop()
        self._nodes.append(node)
        self._start()
        try:
            yield
        finally:
            self._stop()
            self._nodes.pop()
            self._start()

    def _start(self) -> None:
        if not self._nodes:
            return
        arena, cpu = self._probe.arena, self._probe.machine.cpu
        allowed = [*self._survey.shared, *(place.padded for place in self._survey.own(self._nodes[-1]))]
        # The core checks the ranges itself, so a write that is allowed costs no call into Python.
        for start, end in _gaps(allowed, Span(arena.start - GUARD, arena.end + GUARD)):
            self._hooks.append(cpu.watch(start, end, self._on_write))

    def _on_write(self, address: int, size: int, _: int) -> None:
        self._writes.append((address, size, self._probe.machine.cpu.program_counter()))
        if len(self._writes) >= _MOST_WRITES:
            self._unhook()

    def _unhook(self) -> None:
        while self._hooks:
            self._hooks.pop()()

    def _stop(self) -> None:
        self._unhook()
        writes, self._writes = self._writes, []
        if not writes:
            return
        probe, node = self._probe, self._nodes[-1]
        # What the kernel has allocated since AllocateTensors is its own too.
        late = (
            Span(probe.pointer("head"), probe.pointer("temp")),
            Span(probe.pointer("tail"), self._survey.tail),
        )
        live = self._survey.live(node)
        for address, size, pc in writes:
            if not any(start <= address < end for start, end in late):
                victim = next((p.name for p in live if p.span.start <= address < p.span.end), None)
                self._record(node, Span(address, address + size), pc, victim or self._area(address))

    def _area(self, address: int) -> str | None:
        if address < self._probe.arena.start:
            return "the memory before the arena"
        if address >= self._probe.arena.end:
            return "the memory after the arena"
        return "the interpreter's records in the tail" if address >= self._survey.tail else None

    def _record(self, node: Node, span: Span, pc: int, victim: str | None) -> None:
        base, into = self._probe.arena.start, victim or "a part of the arena that is free just then"
        start, end = span.start - base, span.end - base
        if known := self._found.get((node.place, into)):
            function, after = known.function, known.after
            start, end = min(start, known.start), max(end, known.end)
        else:
            below = [place for place in self._survey.own(node) if place.span.end <= span.start]
            after = max(below, key=lambda place: place.span.end).name if below else ""
            function = self._probe.machine.function_at(pc)
        self._found[node.place, into] = Overrun(
            node=node.place,
            function=function,
            into=into,
            start=start,
            end=end,
            after=after,
            harmful=victim is not None,
        )


def _gaps(spans: Iterable[Span], within: Span) -> Iterator[Span]:
    position = within.start
    for start, end in sorted(span for span in spans if within.start <= span.start < within.end):
        if start > position:
            yield Span(position, start)
        position = max(position, end)
    if position < within.end:
        yield Span(position, within.end)
