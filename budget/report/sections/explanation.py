"""The blocks of `budget arena --explain` and `--address`."""

from collections.abc import Iterator

from budget.errors import printable
from budget.records.models import ArenaPlan, ArenaRow, Buffer, Location, Occupant
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Table
from budget.report.wording import node_name
from budget.units import format_bytes

_MOST_AT_PEAK = 6
_LONGEST_NAME = 48
_PHASES = {
    "steady": "steady state: the head and the tail, as they are after AllocateTensors",
    "prepare": "Prepare, during AllocateTensors",
    "planning": "memory planning, during AllocateTensors",
}


def blocks(report: Report) -> Iterator[Block]:
    """Yield what sets each model's arena, and what lives at the address that was asked about."""
    for model in report.models or ():
        if model.explanation and model.arena:
            yield from _explanation(model.name, model.explanation, model.arena)
        if model.location:
            yield from _location(model.name, model.location)


def _explanation(name: str, plan: ArenaPlan, arena: ArenaRow) -> Iterator[Block]:
    peak = plan.peak
    when = f"at node {node_name(peak.subgraph, peak.node, peak.op)}" if peak else "while no node runs"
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
            ("head", f"{format_bytes(plan.lower_bound + plan.gap)}, {gap}"),
            ("phase", phase),
        ],
    )
    steps = [
        (node_name(s.subgraph, s.node, s.op), s.step, s.live, "peak" if s.live == plan.lower_bound else None)
        for s in plan.steps
    ]
    yield Table(("Node", "Step", "Live bytes", ""), "lrrl", steps, f"{name}: live bytes")
    buffers: list[tuple[Cell, ...]] = [
        (
            _id(b),
            b.size,
            b.offset,
            _lifetime(b),
            printable(b.name, _LONGEST_NAME) if b.kind == "tensor" else "",
        )
        for b in sorted(plan.buffers, key=lambda b: (b.first, b.offset))
    ]
    yield Table(("Buffer", "Bytes", "Offset", "Steps", "Name"), "lrrll", buffers, f"{name}: the head")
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
    return f"{_id(buffer)} '{printable(buffer.name, _LONGEST_NAME)}'" if is_named else _id(buffer)


def _lifetime(buffer: Buffer) -> str:
    return "never" if buffer.last < 0 else f"{max(0, buffer.first)}-{buffer.last}"
