"""Where and when a model's buffers lie in its arena. This is a model's `layout` in report.json."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from budget.arena.result import Arena

MOST_ITEMS = 20_000  # buffers and steps; a picture of more shows nothing, and swells every report


@dataclass(frozen=True, slots=True)
class Placement:
    """A buffer that is live from step `first` to step `last`, inclusive."""

    name: str
    kind: str  # "tensor" or "scratch"
    offset: int
    size: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Layout:
    steps: tuple[str, ...]  # the op that starts at each step; empty at the start of a subgraph
    buffers: tuple[Placement, ...]


def layout_of(arena: Arena) -> Layout | None:
    if len(arena.buffers) + len(arena.steps) > MOST_ITEMS:
        return None
    ops = {step.time: step.op for step in arena.steps}
    buffers = tuple(Placement(b.name, b.kind, b.offset, b.size, b.first, b.last) for b in arena.buffers)
    end = max([0, *ops, *(buffer.last for buffer in buffers)])
    return Layout(tuple(ops.get(time, "") for time in range(end + 1)), buffers)
