"""The report for a terminal or a build log. What it says is in `sections`; this file only draws it."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import zip_longest

from budget.errors import printable
from budget.report import sections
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
from budget.report.data import Report

_WIDTH = 110
_LONGEST_NAME = 64
_COLOURS = {"good": "32", "warning": "33", "bad": "1;31"}

_Paint = Callable[[str, Tone], str]


def to_text(report: Report, colour: bool = False) -> str:
    def paint(text: str, tone: Tone) -> str:
        return f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m" if colour and text and tone in _COLOURS else text

    blocks = (*sections.heading(report), *sections.body(report), *sections.outcome(report))
    return "\n\n".join(filter(None, (_block(block, paint) for block in blocks))) + "\n"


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
    """Not by tabulate: importing that takes a tenth of a whole `budget check`, which every build runs."""
    headers = [one_line(header) for header in block.headers]
    rows = [[_cell(cell, column) for column, cell in enumerate(row)] for row in block.rows]
    widths = [
        max(map(len, column)) for column in zip_longest([f"{h}  " for h in headers], *rows, fillvalue="")
    ]

    def line(texts: Sequence[str], cells: Sequence[Cell]) -> str:
        parts = []
        for text, cell, width, side in zip(texts, cells, widths, block.sides, strict=False):
            painted, gap = paint(text, cell_tone(cell)), " " * (width - len(text))
            parts.append(painted + gap if side == "l" else gap + painted)
        return "  ".join(parts).rstrip()

    head = line(headers, headers), line(["-" * width for width in widths], headers)
    return "\n".join(filter(None, (one_line(block.caption), *head, *map(line, rows, block.rows))))


def _cell(cell: Cell, column: int) -> str:
    text = (cell_text(cell) if column else printable(cell_text(cell), _LONGEST_NAME)).strip()
    return f"{'- ' * cell.depth}{text}" if isinstance(cell, Nested) else text
