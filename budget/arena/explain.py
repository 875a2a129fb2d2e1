"""Why a computed arena is as large as it is, and what lives at an address in it."""

import bisect
from collections.abc import Iterator, Sequence
from typing import Literal

from budget.arena.result import Arena, Step
from budget.model.graph import Graph
from budget.records.layers import node_name
from budget.records.models import (
    Area,
    ArenaLayout,
    ArenaPlan,
    Buffer,
    Location,
    Occupant,
    Placement,
    StepUse,
    TailUse,
)
from budget.records.occupancy import occupied_bytes
from budget.target import round_up

MOST_ITEMS = 20_000  # buffers and steps; a picture of more shows nothing, and swells every report


def step_uses(arena: Arena) -> tuple[tuple[StepUse, ...], dict[int, int]]:
    """Return the bytes that are occupied while each node runs, and from each time at which they change."""
    live = occupied_bytes(arena.buffers)
    times = list(live)

    def use(step: Step, end: int) -> StepUse:
        """Return the most that is live from a step until the time `end`.

        A control op's time runs on until the first node that it calls.
        """
        start = bisect.bisect_right(times, step.time)
        during = times[max(0, start - 1) : max(start, bisect.bisect_left(times, end))]
        most = max((live[time] for time in during), default=0)
        return StepUse(step=step.time, subgraph=step.subgraph, node=step.node, op=step.op, live=most)

    ends = [step.time for step in arena.steps[1:]] + [max(times, default=0) + 1]
    return tuple(map(use, arena.steps, ends)), live


def explain(arena: Arena) -> ArenaPlan:
    """Return an account of an arena: the live bytes at each step, the peak, and what the tail holds."""
    steps, live = step_uses(arena)
    times, bound = list(live), max(live.values(), default=0)
    peak = next((step for step in steps if step.live == bound), None)
    since = max((time for time in times if peak and time <= peak.step), default=min(times, default=0))
    when = next((time for time in times if time >= since and live[time] == bound), 0)
    at_peak = (buffer for buffer in arena.buffers if buffer.first <= when <= buffer.last)
    return ArenaPlan(
        buffers=arena.buffers,
        steps=steps,
        peak=peak,
        peak_buffers=tuple(sorted(at_peak, key=lambda buffer: -buffer.size)),
        lower_bound=bound,
        gap=arena.head - bound,
        tail=_tail(arena),
    )


def _tail(arena: Arena) -> tuple[TailUse, ...]:
    kinds: dict[str, list[int]] = {}
    before = 0
    for allocation in arena.allocations:
        kinds.setdefault(allocation.kind, []).append(allocation.end - before)
        before = allocation.end
    uses = (TailUse(kind, len(sizes), sum(sizes)) for kind, sizes in kinds.items())
    return tuple(sorted(uses, key=lambda use: -use.bytes))


def locate(arena: Arena, graph: Graph, address: int, base: int, size: int) -> Location:
    """Return what lies at an address: which area of the arena, and in the head which buffer at each step.

    `base` and `size` are those of the array that the firmware gives to TFLM.
    """
    offset, end = address - round_up(base), base + size
    area: Area
    occupants: tuple[Occupant, ...] = ()
    if offset < 0:
        area, what = "before", f"{-offset:,} B before the arena's aligned start"
    elif address >= end:
        area, what = "after", f"{address - end:,} B past the arena's end"
    elif offset < arena.head:
        occupants = tuple(_occupants(arena, graph, offset))
        area, what = "head", "the head, which the tensors and scratch buffers take in turns"
    elif end - address <= arena.tail:
        area, what = "tail", _in_tail(arena, end - address)
    else:
        area = "spare"
        what = f"the spare room {offset - arena.head:,} B above the head, which only AllocateTensors uses"
    return Location(
        address=address, base=base, size=size, offset=offset, area=area, what=what, occupants=occupants
    )


def _in_tail(arena: Arena, depth: int) -> str:
    allocation = next(allocation for allocation in arena.allocations if allocation.end >= depth)
    byte = allocation.end - depth
    name = f"{allocation.kind}{f' of {allocation.label}' if allocation.label else ''}"
    if byte >= allocation.size:
        return f"the tail, for as long as the interpreter lives: padding after the {name}"
    return f"the tail, for as long as the interpreter lives: {name}, byte {byte:,} of {allocation.size:,}"


def _occupants(arena: Arena, graph: Graph, offset: int) -> Iterator[Occupant]:
    here: Sequence[Buffer] = [b for b in arena.buffers if 0 <= offset - b.offset < round_up(b.size)]
    for step in arena.steps:
        where = (step.time, step.subgraph, step.node, step.op)
        node = graph.subgraphs[step.subgraph].nodes[step.node]
        live = [buffer for buffer in here if buffer.first <= step.time <= buffer.last]
        if not live:
            yield Occupant(*where)
        for buffer in live:
            role: Literal["input", "output", "scratch", "kept"] = "kept"
            if buffer.kind == "scratch":
                role = "scratch"
            elif buffer.subgraph == step.subgraph and any(t.index == buffer.index for t in node.outputs):
                role = "output"
            elif buffer.subgraph == step.subgraph and any(t.index == buffer.index for t in node.operands):
                role = "input"
            yield Occupant(*where, buffer=buffer, role=role, byte=offset - buffer.offset)


def layout_of(arena: Arena) -> ArenaLayout | None:
    """Return where and when each buffer lies, for a picture. None if there are too many to draw."""
    if len(arena.buffers) + len(arena.steps) > MOST_ITEMS:
        return None
    ops = {step.time: step.op for step in arena.steps}
    numbers = {step.time: node_name(step.subgraph, step.node) for step in arena.steps}
    buffers = tuple(Placement(b.name, b.kind, b.offset, b.size, b.first, b.last) for b in arena.buffers)
    end = max([0, *ops, *(buffer.last for buffer in buffers)])
    steps, numbered = (tuple(texts.get(time, "") for time in range(end + 1)) for texts in (ops, numbers))
    return ArenaLayout(steps, buffers, numbered)
