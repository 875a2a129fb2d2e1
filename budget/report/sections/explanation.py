"""The blocks of `budget arena --explain` and `--address`."""

from bisect import bisect
from collections.abc import Iterator, Sequence

from budget.errors import listed
from budget.records.layers import node_name, useful_end
from budget.records.models import ArenaPlan, ArenaRow, Buffer, Location, ModelRow, Occupant, StepUse
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Table
from budget.report.sections.layers import layer_tables
from budget.units import format_bytes

_MOST_AT_PEAK = 6
_PHASES = {
    "steady": "steady state: the head and the tail, as they are after AllocateTensors",
    "prepare": "Prepare, during AllocateTensors",
    "planning": "memory planning, during AllocateTensors",
}


def blocks(report: Report) -> Iterator[Block]:
    """Yield what sets each model's arena, and what lives at the address that was asked about."""
    for model in report.models or ():
        if model.explanation and model.arena:
            yield from _explanation(model, model.explanation, model.arena)
        if model.location:
            yield from _location(model.name, model.location)


def _explanation(model: ModelRow, plan: ArenaPlan, arena: ArenaRow) -> Iterator[Block]:
    name, peak = model.name, plan.peak
    titles = {step.step: node_name(step.subgraph, step.node, step.op) for step in plan.steps}
    ties = list(dict.fromkeys(titles[s.step] for s in plan.steps if s.live == plan.lower_bound))[1:]
    when = f"at layer {node_name(peak.subgraph, peak.node, peak.op)}" if peak else "while no layer runs"
    held = [f"{_buffer(buffer)} {format_bytes(buffer.size)}" for buffer in plan.peak_buffers]
    if len(held) > _MOST_AT_PEAK:
        held[_MOST_AT_PEAK:] = [f"{len(held) - _MOST_AT_PEAK} more"]
    gap = f"{format_bytes(plan.gap)} above that lower bound" if plan.gap else "at that lower bound"
    if plan.gap < 0:
        gap = f"{format_bytes(-plan.gap)} below that: its offline plan lets live buffers share bytes"
    phase = _PHASES.get(arena.phase, arena.phase)
    if arena.phase != "steady":
        phase += f", which needs {format_bytes(arena.minimum - arena.used)} more than stays in use"
    yield Facts(
        f"{name}: what sets the arena",
        [
            ("peak", f"{format_bytes(plan.lower_bound)} live {when}: {', '.join(held) or 'nothing'}"),
            *([("as much", f"at {listed(ties, _MOST_AT_PEAK)}")] if ties else ()),
            ("head", f"{format_bytes(plan.lower_bound + plan.gap)}, {gap}"),
            ("phase", phase),
        ],
    )
    yield from layer_tables(model)
    buffers: list[tuple[Cell, ...]] = [
        (_id(b), b.size, b.offset, _lifetime(b, plan.steps), useful_end(b.name) if b.kind == "tensor" else "")
        for b in sorted(plan.buffers, key=lambda b: (b.first, b.offset))
    ]
    yield Table(("Buffer", "Bytes", "Offset", "Layers", "Name"), "lrrll", buffers, f"{name}: the head")
    tail = [(use.kind, use.allocations, use.bytes) for use in plan.tail]
    total = ("total", sum(row[1] for row in tail), sum(row[2] for row in tail))
    yield Table(("Tail", "Allocations", "Bytes"), "lrr", [*tail, total], f"{name}: the tail")


def _location(name: str, location: Location) -> Iterator[Block]:
    arena = f"{format_bytes(location.size)} at 0x{location.base:08x}"
    facts = [("arena", arena), ("offset", f"{location.offset:,}"), ("lies in", location.what)]
    if location.area in ("before", "after"):
        facts[2] = ("outside", location.what)
    yield Facts(f"{name}: address 0x{location.address:08x}", facts)
    if location.occupants:
        rows = [(node_name(o.subgraph, o.node, o.op), *_occupant(o)) for o in location.occupants]
        yield Table(("During node", "Role", "Byte", "Buffer"), "llrl", rows, f"{name}: what lives there")


def _occupant(occupant: Occupant) -> tuple[Cell, Cell, Cell]:
    buffer, byte = occupant.buffer, occupant.byte
    if buffer is None or byte is None:
        return "free", None, None
    role = "kept for later" if occupant.role == "kept" else occupant.role
    where = f"{byte:,} of {buffer.size:,}" if byte < buffer.size else "padding"
    return role, where, _buffer(buffer)


def _id(buffer: Buffer) -> str:
    if buffer.kind == "scratch":
        return buffer.name
    return f"tensor {buffer.subgraph}:{buffer.index}" if buffer.subgraph else f"tensor {buffer.index}"


def _buffer(buffer: Buffer) -> str:
    is_named = buffer.kind == "tensor" and buffer.name != f"tensor {buffer.index}"
    return f"{_id(buffer)} '{useful_end(buffer.name)}'" if is_named else _id(buffer)


def _lifetime(buffer: Buffer, steps: Sequence[StepUse]) -> str:
    """Return the numbers of the first and the last layer during which a buffer is live."""
    if buffer.last < 0:
        return "never"
    places = (bisect(steps, time, key=lambda step: step.step) for time in (buffer.first, buffer.last))
    ends = (node_name(steps[at - 1].subgraph, steps[at - 1].node) if at else "start" for at in places)
    return " to ".join(dict.fromkeys(ends))
