"""The report for a terminal or a build log. What it says is in `sections`; this file only draws it."""

import textwrap
from collections.abc import Callable, Iterable

from budget.errors import printable
from budget.records.report import Report
from budget.report.blocks import (
    Block,
    Cell,
    Facts,
    Lines,
    Nested,
    Table,
    Tone,
    cell_text,
    cell_tone,
    one_line,
)
from budget.report.formats.screen import Item, failure_items, screen
from budget.report.formats.tables import tabulated
from budget.report.sections import whole
from budget.report.sections.brief import brief_blocks

_WIDTH = 110
_LONGEST_NAME = 64
_COLOURS = {"good": "32", "warning": "33", "bad": "1;31"}

_Paint = Callable[[str, Tone], str]


def to_text(report: Report, colour: bool = False, brief: str | None = None) -> str:
    """Return the report as plain text, with the verdict last. `colour` and `brief` are as for `render`."""

    def paint(text: str, tone: Tone) -> str:
        return f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m" if colour and text and tone in _COLOURS else text

    if brief is not None and not report.ok:
        return _items(screen(report, brief), paint) + "\n"
    if brief is not None and report.total:
        blocks, between = (*brief_blocks(report, brief), *whole.outcome(report)), "\n"
    else:
        blocks, between = (*whole.heading(report), *whole.body(report), *whole.outcome(report)), "\n\n"
    texts = (*(_block(block, paint) for block in blocks), _items(failure_items(report), paint))
    return between.join(filter(None, texts)) + "\n"


def _items(items: Iterable[Item], paint: _Paint) -> str:
    return "\n".join(
        paint(item.label, item.tone) + "\n".join(item.lines)[len(item.label) :] for item in items
    )


def _block(block: Block, paint: _Paint) -> str:
    if isinstance(block, Table):
        return _table(block, paint)
    return _facts(block) if isinstance(block, Facts) else _lines(block, paint)


def _lines(block: Lines, paint: _Paint) -> str:
    if block.label:
        return "\n".join(f"{paint(f'{block.label}:', block.tone)} {one_line(line)}" for line in block.lines)
    return "\n".join(paint(one_line(line), block.tone) for line in block.lines)


def _facts(block: Facts) -> str:
    width = max([10, *(len(one_line(label)) + 1 for label, _ in block.facts)])
    lines = (
        textwrap.fill(
            one_line(text),
            _WIDTH,
            initial_indent=f"  {one_line(label):{width}}",
            subsequent_indent=" " * (width + 2),
        )
        for label, text in block.facts
    )
    return "\n".join((one_line(block.title), *lines))


def _table(block: Table, paint: _Paint) -> str:
    rows = [
        [paint(_cell(cell, column), cell_tone(cell)) for column, cell in enumerate(row)] for row in block.rows
    ]
    lines = tabulated(block, rows, list(map(one_line, block.headers)), "simple").splitlines()
    return "\n".join(filter(None, (one_line(block.caption), *map(str.rstrip, lines))))


def _cell(cell: Cell, column: int) -> str:
    text = (cell_text(cell) if column else printable(cell_text(cell), _LONGEST_NAME)).strip()
    return f"{'- ' * cell.depth}{text}" if isinstance(cell, Nested) else text
