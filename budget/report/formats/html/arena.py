"""A model's arena as a picture: offset against time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from budget.records.models import ArenaLayout, ArenaRow, ModelRow, Placement
from budget.report.formats.html.markup import Markup, tag, tip
from budget.target import round_up
from budget.units import KIB, format_bytes, format_capacity

_WIDTH, _LEFT, _RIGHT = 1160, 64, 1010
_TOP, _BOTTOM, _HEIGHT = 26, 246, 272
_CHARACTER = 7.2  # the width that a letter is allowed
_LINE = 13
_THINNEST = 3  # so that the smallest buffer can be seen and pointed at


class _Scale(NamedTuple):
    """Turns steps and offsets in the arena into places in the picture."""

    steps: int
    bytes: int

    @property
    def column(self) -> float:
        """The width of one step."""
        return (_RIGHT - _LEFT) / self.steps

    def x(self, step: float) -> float:
        """Return the place across the picture at which a step starts."""
        return round(_LEFT + step * self.column, 2)

    def y(self, offset: int) -> float:
        """Return the place down the picture of an offset. Offset 0 is at the bottom."""
        return round(_BOTTOM - offset * (_BOTTOM - _TOP) / self.bytes, 2)

    def box(self, first: int, end: int, offset: int, size: int, **attributes: object) -> Markup:
        """Return a rectangle for `size` bytes at `offset`, from step `first` up to step `end`."""
        height = max(_THINNEST, round(self.y(offset) - self.y(offset + size), 2))
        width = round((end - first) * self.column, 2)
        return tag("rect", x=self.x(first), y=self.y(offset + size), width=width, height=height, **attributes)


def arena_chart(model: ModelRow) -> Iterator[Markup]:
    """Yield the section that draws a model's arena, if its layout is known."""
    arena, layout = model.arena, model.layout
    if not (arena and layout and layout.steps):
        return
    # The planner also places tensors that nothing reads or writes. They are never live.
    buffers = [b for b in layout.buffers if 0 <= b.first <= b.last < len(layout.steps) and b.size > 0]
    buffers.sort(key=lambda buffer: -buffer.size)  # the small are drawn last, on top
    scale = _Scale(len(layout.steps), max(arena.minimum, arena.size, 1))
    live = _live_bytes(buffers, scale.steps)
    picture = tag(
        "svg",
        *_axes(layout, live, scale),
        *_levels(arena, scale),
        *(_buffer(buffer, layout, scale) for buffer in buffers),
        *_peak(layout, live, scale),
        *(label for buffer in buffers for label in _label(buffer, scale)),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"The buffers in the arena of {model.name}, by offset and time",
    )
    title = tag("h2", f"Arena of {model.name} ", tag("small", "offset against time"))
    legend = (tag("span", kind, class_=f"key {kind}") for kind in ("tensor", "scratch", "tail"))
    yield tag("section", tag("div", title, tag("nav"), *legend, class_="tools"), picture, class_="arena")


def _live_bytes(buffers: Sequence[Placement], steps: int) -> list[int]:
    changes = [0] * (steps + 1)
    for buffer in buffers:
        size = round_up(buffer.size)
        changes[buffer.first] += size
        changes[buffer.last + 1] -= size
    return list(accumulate(changes[:-1]))


def _step_name(layout: ArenaLayout, step: int) -> str:
    return layout.steps[step] or ("subgraph" if step else "input")


def _fitted(text: str, width: float) -> str:
    room = int(width / _CHARACTER)
    if len(text) <= room:
        return text
    return f"{text[: room - 1]}\u2026" if room > 4 else ""


def _axes(layout: ArenaLayout, live: Sequence[int], scale: _Scale) -> Iterator[Markup]:
    interval = 1 << max(0, (scale.bytes // 6).bit_length())
    for offset in range(0, scale.bytes + 1, interval):
        y = scale.y(offset)
        yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid")
        label = format_capacity(offset) if interval >= KIB else format_bytes(offset)
        yield tag("text", label, x=_LEFT - 8, y=y + 4, text_anchor="end")
    every = 1 + int(5 * _CHARACTER / scale.column)
    for step in range(scale.steps):
        name = _step_name(layout, step)
        about = tip(f"Step {step}: {name}", f"{format_bytes(live[step])} live")
        yield scale.box(step, step + 1, 0, scale.bytes, class_="step", data_tip=about)
        if step % every == 0:
            label = _fitted(name, scale.column - 4) or str(step)
            yield tag(
                "text", label, x=scale.x(step + 0.5), y=_BOTTOM + 17, text_anchor="middle", data_tip=about
            )


def _levels(arena: ArenaRow, scale: _Scale) -> Iterator[Markup]:
    """Yield the tail, and a line each for the size, the minimum and the head.

    The tail is drawn at the end of the smallest arena, where the head would meet it.
    """
    about = tip(
        "Tail", format_bytes(arena.tail), "TFLM's own records and each op's data, which are always live"
    )
    yield scale.box(0, scale.steps, arena.minimum - arena.tail, arena.tail, class_="tail", data_tip=about)
    levels = {"size": arena.size, "minimum": arena.minimum, "head": arena.head}
    label_y = 0.0
    for name, offset in sorted(levels.items(), key=lambda level: -level[1]):
        y = scale.y(offset)
        label_y = max(y + 4, label_y + _LINE)
        yield tag("line", x1=_LEFT, x2=_RIGHT + 6, y1=y, y2=y, class_="level")
        yield tag("text", f"{name} {offset:,}", x=_RIGHT + 10, y=round(label_y, 2))


def _buffer(buffer: Placement, layout: ArenaLayout, scale: _Scale) -> Markup:
    first, last = (f"{step} ({_step_name(layout, step)})" for step in (buffer.first, buffer.last))
    about = tip(
        buffer.name or buffer.kind,
        f"{format_bytes(buffer.size)} of {buffer.kind} at offset {buffer.offset:,}",
        f"Live during step {first}" if first == last else f"Live from step {first} to {last}",
    )
    end = buffer.last + 1
    return scale.box(buffer.first, end, buffer.offset, buffer.size, class_=buffer.kind, data_tip=about)


def _label(buffer: Placement, scale: _Scale) -> Iterator[Markup]:
    size, width = f"{buffer.size:,}", (buffer.last + 1 - buffer.first) * scale.column
    top, bottom = scale.y(buffer.offset + buffer.size), scale.y(buffer.offset)
    if bottom - top > _LINE + 2 and _fitted(size, width - 6) == size:
        yield tag(
            "text", size, x=scale.x(buffer.first) + 5, y=round(top + _LINE, 2), class_=f"inside {buffer.kind}"
        )


def _peak(layout: ArenaLayout, live: Sequence[int], scale: _Scale) -> Iterator[Markup]:
    step = live.index(max(live))
    yield scale.box(step, step + 1, 0, scale.bytes, class_="peak", data_step=step)
    label = f"peak: {format_bytes(live[step])} live at {_step_name(layout, step)}"
    x, anchor = (scale.x(step), "start") if 2 * step < scale.steps else (scale.x(step + 1), "end")
    yield tag("text", label, x=x, y=_TOP - 8, text_anchor=anchor, class_="peak")
