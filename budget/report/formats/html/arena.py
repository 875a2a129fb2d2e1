"""A model's arena as a picture: offset against time.

Places are percentages, so that the picture fits any width and its text keeps its size.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from budget.errors import listed
from budget.records.models import ArenaLayout, ArenaRow, ModelRow, Placement
from budget.report.formats.html.markup import Markup, tag, tip
from budget.units import KIB, format_bytes, format_capacity

_MOST_NUMBERS, _MOST_ON_PHONE = 32, 14  # of the steps, along the axis
_MOST_OPS = 16  # with more steps than this, the axis has no room for the names of their ops
_MOST_PEAKS = 6
_LINE = 0.075  # the share of the picture's height that a line of text takes
_WORD = 0.02  # and the least share of its width that a figure does


class _Scale(NamedTuple):
    """Turns steps and offsets in the arena into places in the picture. Offset 0 is at the bottom."""

    steps: int
    bytes: int

    def across(self, first: int, end: int) -> str:
        """Return the style of what runs from step `first` up to step `end`."""
        return f"left:{first / self.steps:.3%};width:{(end - first) / self.steps:.3%}"

    def up(self, offset: int, size: int = 0) -> str:
        """Return the style of `size` bytes at `offset`."""
        return f"bottom:{offset / self.bytes:.3%};height:{size / self.bytes:.3%}"


def arena_chart(model: ModelRow) -> Iterator[Markup]:
    """Yield the section that draws a model's arena, if its layout is known."""
    arena, layout = model.arena, model.layout
    if not (arena and layout and layout.steps):
        return
    # The planner also places tensors that nothing reads or writes. They are never live.
    buffers = [b for b in layout.buffers if 0 <= b.first <= b.last < len(layout.steps) and b.size > 0]
    buffers.sort(key=lambda buffer: -buffer.size)  # the small are drawn last, on top
    scale, live = _Scale(len(layout.steps), max(arena.minimum, arena.size, 1)), layout.live()
    levels = {"size": arena.size, "minimum": arena.minimum, "head": arena.head}
    plot = tag(
        "div",
        *_ticks(scale),
        tag("div", *_steps(layout, live, scale), class_="group", role="group", aria_label="Layers"),
        tag(
            "div",
            *(_buffer(b, layout, scale, _has_room(buffers, n, scale)) for n, b in enumerate(buffers)),
            *_tail(arena, scale),
            class_="group",
            role="group",
            aria_label="Buffers",
        ),
        *_levels(levels, scale),
        _occupied(live, scale),
        class_="plot",
    )
    figures = (tag("span", f"{name} {format_bytes(size)}", class_="quiet") for name, size in levels.items())
    caption = tag("figcaption", tag("b", _peak(layout, live)), *figures)
    title = tag("h2", f"Arena of {model.name} ", tag("small", "addresses upwards, layers across"))
    kinds = ("tensor", "scratch", "tail", "occupied", "peak")
    legend = tag("span", *(tag("span", kind, class_=f"key {kind}") for kind in kinds), class_="keys")
    tools = tag("div", title, tag("nav"), legend, class_="tools")
    yield tag("section", tools, tag("figure", caption, plot), class_="arena")


def _peak(layout: ArenaLayout, live: Sequence[int]) -> str:
    """Return the words on the peak, which name the layers that tie for it. Neighbours make a range."""
    most = max(live)
    runs = [list(run) for is_peak, run in groupby(range(len(live)), lambda s: live[s] == most) if is_peak]
    if len(runs) == len(runs[0]) == 1:
        title = layout.title(runs[0][0])
        return f"Peak: {format_bytes(most)} occupied at {'layer ' * title[0].isdigit()}{title}"
    ends = (dict.fromkeys(_number(layout, step) for step in (run[0], run[-1])) for run in runs)
    return (
        f"Peak: {format_bytes(most)} occupied at layers {listed(list(map(' to '.join, ends)), _MOST_PEAKS)}"
    )


def _number(layout: ArenaLayout, step: int) -> str:
    """Return the number of a step's layer, or else its name. An older report has no numbers."""
    return layout.title(step).partition(" ")[0]


def _ticks(scale: _Scale) -> Iterator[Markup]:
    interval = 1 << max(0, (scale.bytes // 6).bit_length())
    for offset in range(0, scale.bytes + 1, interval):
        label = format_capacity(offset) if interval >= KIB else format_bytes(offset)
        yield tag("div", tag("span", label), class_="tick", style=scale.up(offset))


def _steps(layout: ArenaLayout, live: Sequence[int], scale: _Scale) -> Iterator[Markup]:
    """Yield a column for each step, with its layer's number under it where there is room."""
    most, places = max(live), 0
    width = max(2, *map(len, layout.numbers), 0) / 2  # of the longest number, against one of two digits
    every = 1 + int(width * (scale.steps - 1) / _MOST_NUMBERS)
    on_phone = 1 + int(width * (scale.steps - 1) / every / _MOST_ON_PHONE)
    for step, op in enumerate(layout.steps):
        labels = []
        if op and layout.numbers:
            if places % every == 0:
                is_minor = places // every % on_phone
                labels.append(tag("b", layout.numbers[step], class_="minor" if is_minor else "major"))
            places += 1
        if scale.steps <= _MOST_OPS:
            labels.append(tag("span", op or layout.title(step)))
        is_peak = live[step] == most
        about = tip(layout.title(step), f"{format_bytes(live[step])} occupied" + ", the peak" * is_peak)
        classes = "step stop" + " peak" * is_peak
        yield tag("div", *labels, class_=classes, style=scale.across(step, step + 1), data_tip=about)


def _has_room(buffers: Sequence[Placement], place: int, scale: _Scale) -> bool:
    """Whether a buffer can show its size along its top, where none that is drawn later lies over it."""
    own, line = buffers[place], _LINE * scale.bytes
    if own.size < line or own.last + 1 - own.first < _WORD * scale.steps:
        return False
    top = own.offset + own.size
    return not any(
        b.first <= own.last and own.first <= b.last and b.offset < top and top - line < b.offset + b.size
        for b in buffers[place + 1 :]
    )


def _buffer(buffer: Placement, layout: ArenaLayout, scale: _Scale, has_room: bool) -> Markup:
    first, last = map(layout.title, (buffer.first, buffer.last))
    about = tip(
        buffer.name or buffer.kind,
        f"{format_bytes(buffer.size)} of {buffer.kind} at offset {buffer.offset:,}",
        f"Live during {first}" if buffer.first == buffer.last else f"Live from {first} to {last}",
    )
    label = [tag("div", tag("span", f"{buffer.size:,}"), class_="line")] if has_room else []
    style = f"{scale.across(buffer.first, buffer.last + 1)};{scale.up(buffer.offset, buffer.size)}"
    return tag("div", *label, class_=f"buffer stop {buffer.kind}", style=style, data_tip=about)


def _tail(arena: ArenaRow, scale: _Scale) -> Iterator[Markup]:
    """Yield the tail, at the end of the smallest arena, where the head would meet it."""
    if arena.tail:
        about = tip("Tail", format_bytes(arena.tail), "The records and each op's data, which are always live")
        style = f"{scale.across(0, scale.steps)};{scale.up(arena.minimum - arena.tail, arena.tail)}"
        yield tag("div", class_="buffer stop tail", style=style, data_tip=about)


def _levels(levels: dict[str, int], scale: _Scale) -> Iterator[Markup]:
    """Yield a line and a name for each level. A name gives way to the one above it."""
    place = 1 + _LINE
    for name, offset in sorted(levels.items(), key=lambda level: -level[1]):
        place = min(offset / scale.bytes, place - _LINE)
        yield tag("div", class_="level", style=scale.up(offset))
        yield tag("span", name, class_="level-name", style=f"bottom:{place:.2%}")


def _occupied(live: Sequence[int], scale: _Scale) -> Markup:
    """Return the line of the bytes that are occupied at each step."""
    path = "".join(f"{'V' if s else 'M0,'}{scale.bytes - size}H{s + 1}" for s, size in enumerate(live))
    box = f"0 0 {scale.steps} {scale.bytes}"
    return tag("svg", tag("path", d=Markup(path)), viewBox=box, preserveAspectRatio="none")
