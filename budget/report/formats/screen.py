"""A failure as plain lines: all of them, or as many as fit one screen of a build's log."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budget.errors import printable
from budget.records.report import Report
from budget.report.blocks import Facts, Lines, Tone, one_line
from budget.report.sections import failure, whole
from budget.report.sections.brief import forecast_line, where_the_rest_is

COLUMNS = 120
LINES = 23  # of the 25 that a screen has. The build tool adds its own last words

_MOST_OF_ITEM = 4  # lines for one fault, cause or fix
_MOST_TO_PASTE = 8
_LONGEST_LABEL = 24


class Item(NamedTuple):
    """Lines that are shown together or not at all. The first starts with `label`, which has the tone."""

    lines: Sequence[str]
    label: str = ""
    tone: Tone = "plain"


class _Part(NamedTuple):
    """The items of one part of a failure, the most important first."""

    items: Sequence[Item]
    least: int  # how many of them come before any part's further ones
    rest: str = ""  # a line that counts those that are left out, with {} for their number


def failure_items(report: Report) -> list[Item]:
    """Return what broke, why, and what to do, each in full. No line is wrapped."""
    return [*_broke(report, None), *_why(report, None), *_cure(report, None)]


def screen(report: Report, file: str) -> Iterator[Item]:
    """Yield what fits of a failure, and a last line on how to see the rest. `file` holds the report."""
    cure = _cure(report, COLUMNS)
    doubts = [item for block in reversed(list(whole.remarks(report))) for item in _labelled(block, COLUMNS)]
    # Doubts that fail a check are its cause. Any others can wait.
    are_cause = any(
        cause.kind in ("strict", *(d.kind for d in report.doubts)) for cause in report.causes or ()
    )
    remarks = _Part(doubts, 2 * are_cause, "Doubts and warnings that only the full report shows: {}.")
    parts = [
        _Part(_broke(report, COLUMNS), 3, "FAILED: and {} more."),
        _Part([Item([line]) for line in forecast_line(report)], 1),
        _Part(_why(report, COLUMNS), 3),
        _Part(cure, 4, "  Lines on what to do that only the full report shows: {}."),
    ]
    parts.insert(1 if are_cause else len(parts), remarks)
    for part, count in zip(parts, _counts(parts, LINES - 1, last=remarks), strict=True):
        yield from part.items[:count]
        if part.rest and part.items[count:]:
            yield Item([part.rest.format(f"{len(part.items) - count:,}")])
    # A command to paste is never cut, so a path that is too long for the line goes on the next.
    last = one_line(where_the_rest_is(report, file))
    yield Item([last] if len(last) <= COLUMNS else last.replace(": ", ":\n", 1).splitlines())


def _counts(parts: Sequence[_Part], room: int, last: _Part) -> list[int]:
    """Return how many items of each part fit. The parts take turns, and `last` gets only what is left."""
    counts = [0] * len(parts)

    def height() -> int:
        return sum(
            sum(len(item.lines) for item in part.items[:count]) + bool(part.rest and part.items[count:])
            for part, count in zip(parts, counts, strict=True)
        )

    turns = (
        (index >= part.least, index >= part.least and part is last, index, place)
        for place, part in enumerate(parts)
        for index in range(min(len(part.items), room))
    )
    for *_, index, place in sorted(turns):
        if counts[place] == index:
            counts[place] += 1
            counts[place] -= height() > room
    return counts


def _broke(report: Report, width: int | None) -> list[Item]:
    return [item for block in failure.broke(report) for item in _labelled(block, width)]


def _labelled(block: Lines, width: int | None) -> Iterator[Item]:
    label = f"{block.label}:"
    for entry in block.lines:
        first, *others = entry.split(failure.ALSO)
        lines = _wrapped(first, f"{label} ", width)
        for other in others:
            lines += _wrapped(failure.ALSO.lstrip() + other, " " * (len(label) + 1), width)
        yield Item(lines[:_MOST_OF_ITEM] if width else lines, label, block.tone)


def _why(report: Report, width: int | None) -> list[Item]:
    return [item for block in failure.why(report) for item in _titled(block, _facts(block, width))]


def _facts(block: Facts, width: int | None) -> list[Item]:
    labels = [printable(label, _LONGEST_LABEL) for label, _ in block.facts]
    column = max(map(len, labels))
    pairs = zip(labels, block.facts, strict=True)
    return [Item(_wrapped(text, f"  {label:{column}}  ", width)) for label, (_, text) in pairs]


def _cure(report: Report, width: int | None) -> list[Item]:
    blocks = list(failure.cure(report))
    items: list[Item] = []
    for block in blocks:
        if block.verbatim:  # which is of no use without the line before it
            items.append(Item([*items.pop().lines, *_to_paste(block.lines, width)]))
        else:
            items += (Item(_wrapped(line, "  ", width)) for line in block.lines)
    return _titled(blocks[0], items) if blocks else []


def _titled(block: Facts | Lines, items: list[Item]) -> list[Item]:
    return [Item([f"{block.title}:", *items[0].lines]), *items[1:]]


def _to_paste(lines: Sequence[str], width: int | None) -> list[str]:
    """Return YAML from the first column on, as a file has it: all of it, or else none."""
    shown = list(map(one_line, lines))
    if width and (len(shown) > _MOST_TO_PASTE or max(map(len, shown)) > width):
        return ["  They are too many or too long for this screen. The full report has them."]
    return ["", *shown, ""]


def _wrapped(text: str, start: str, width: int | None) -> list[str]:
    if width is None:
        return [start + one_line(text)]
    return textwrap.wrap(
        one_line(text),
        width,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
        max_lines=_MOST_OF_ITEM,
        placeholder=" ...",
    ) or [start]
