"""The report for a terminal or a build log."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from budget.errors import printable
from budget.report.data import ArenaRow, BoardRow, ModelRow, Report, Setup
from budget.report.wording import MEMORY_NAMES, limit_title
from budget.units import format_bytes, format_capacity

if TYPE_CHECKING:
    from budget.footprint.limits import Verdict
    from budget.footprint.result import RegionUse

_WIDTH = 110
_LONGEST_LINE = 2000
_LONGEST_NAME = 48
_ITEMISED = ("kernels", "other")  # components whose parts get rows: ops, and reasons
_MOST_PARTS = 30

Cell = str | int | None


def to_text(report: Report) -> str:
    blocks = [
        _heading(report.setup, bool(report.models)) if report.setup else "",
        *(_model(model) for model in report.models or ()),
        _regions(report.regions) if report.regions else "",
        _components(report) if report.components else "",
        _limits(report.limits) if report.limits else "",
        "\n".join(f"{file.status:8} {_line(file.path)}" for file in report.files or ()),
        _boards(report.boards) if report.boards else "",
        "\n".join(f"Note: {_line(note)}" for note in report.notes),
        "\n".join(f"FAILED: {_line(failure)}" for failure in report.failures) or _success(report),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _line(text: str) -> str:
    return printable(text, _LONGEST_LINE)


def _heading(setup: Setup, has_models: bool) -> str:
    facts = (
        f"{setup.map} ({setup.linker})" if setup.map else "",
        f"board {setup.board}" if setup.board else "",
        f"settings from {setup.config}" if setup.config else "",
    )
    line = ", ".join(filter(None, facts))
    lines = (
        line if setup.map else line[:1].upper() + line[1:],
        f"Target: {setup.target}" if has_models else "",
    )
    return "\n".join(_line(line) for line in lines if line)


def _model(model: ModelRow) -> str:
    lines = [f"{_line(model.name)}: {format_bytes(model.bytes)}"]
    facts = [("ops", ", ".join(map(printable, model.ops)) or "none")]
    if model.arena:
        facts += _arena(model.arena)
    lines += (
        textwrap.fill(_line(text), _WIDTH, initial_indent=f"  {label:10}", subsequent_indent=" " * 12)
        for label, text in facts
    )
    return "\n".join(lines)


def _arena(arena: ArenaRow) -> Iterator[tuple[str, str]]:
    spare = arena.size - arena.minimum
    yield "used", f"{format_bytes(arena.used)} = head {arena.head:,} + tail {arena.tail:,}"
    yield "minimum", f"{format_bytes(arena.minimum)} ({arena.source}): {arena.reason}"
    how = "fixed" if arena.fixed else f"with a margin of {format_bytes(spare)}"
    yield "size", f"{format_bytes(arena.size)}, {how}"
    if arena.linked is not None:
        yield "linked", format_bytes(arena.linked)
    if arena.declared:
        yield "declared", f"{', '.join(arena.declared)}: your figures, which are taken on trust"
    if arena.unchecked:
        yield "unchecked", f"{'; '.join(arena.unchecked)} (read from TFLM's source, never run against it)"


def _regions(regions: Sequence[RegionUse]) -> str:
    rows = [
        (
            region.name,
            f"0x{region.origin:08x}",
            region.used,
            region.length,
            None if region.length is None else region.length - region.used,
            f"{region.used / region.length:.1%}" if region.length else None,
        )
        for region in regions
    ]
    return _table(("Region", "Origin", "Used", "Size", "Free", "Full"), "llrrrr", rows)


def _components(report: Report) -> str:
    rows: list[Sequence[Cell]] = []
    for row in report.components or ():
        share = "unknown" if row.arena_share is None else row.arena_share or None
        rows.append((row.name, row.flash, row.sram, share, row.source))
        if row.name in _ITEMISED:
            shown, rest = row.parts[:_MOST_PARTS], row.parts[_MOST_PARTS:]
            rows += ((f"- {part.name}", part.flash, part.sram, None, None) for part in shown)
            if rest:
                flash, sram = sum(part.flash for part in rest), sum(part.sram for part in rest)
                rows.append((f"- {len(rest)} more", flash, sram, None, None))
    if report.total:
        rows.append(("total", report.total.flash, report.total.sram, None, None))
    return _table(("Component", *MEMORY_NAMES.values(), "In arena", "Source"), "lrrrl", rows)


def _limits(limits: Sequence[Verdict]) -> str:
    results = {True: "ok", False: "OVER", None: "NOT CHECKED"}
    rows = [
        (limit_title(v), v.used, v.limit, v.headroom, results[v.ok] + (f" ({v.note})" if v.note else ""))
        for v in limits
    ]
    return _table(("Budget", "Used", "Limit", "Headroom", "Result"), "lrrrl", rows)


def _boards(boards: Sequence[BoardRow]) -> str:
    rows = [
        (
            board.name,
            board.core,
            f"{board.clock / 1e6:g} MHz" if board.clock else None,
            *(format_capacity(size) if size else "from the map" for size in (board.flash, board.sram)),
            board.title,
        )
        for board in boards
    ]
    table = _table(("Board", "Core", "Clock", *MEMORY_NAMES.values(), "Part"), "llrrrl", rows)
    if len(boards) > 1 or not boards[0].banks:
        return table
    banks = [
        (
            bank.name,
            MEMORY_NAMES[bank.memory],
            None if bank.origin is None else f"0x{bank.origin:08x}",
            format_capacity(bank.length),
        )
        for bank in boards[0].banks
    ]
    detail = _table(("Bank", "Memory", "Origin", "Size"), "lllr", banks)
    return f"{table}\n\n{detail}\n\nSource: {_line(boards[0].source)}"


def _success(report: Report) -> str:
    if not report.limits:
        return "No limits are set." if report.components else ""
    skipped = sum(verdict.ok is None for verdict in report.limits)
    count = len(report.limits)
    if skipped:
        return f"{count - skipped} of {count} limits met, {skipped} NOT CHECKED."
    return f"Within budget: {count} of {count} limits met."


def _table(headers: Sequence[str], sides: str, rows: Sequence[Sequence[Cell]]) -> str:
    # Slow to import, and `budget arena` prints no table unless there are limits.
    from tabulate import tabulate

    def text(cell: Cell, column: int) -> str:
        if isinstance(cell, int):
            return f"{cell:,}"
        return printable(cell or "", _LONGEST_LINE if column else _LONGEST_NAME)

    table = tabulate(
        [[text(cell, column) for column, cell in enumerate(row)] for row in rows],
        headers,
        colalign=["left" if side == "l" else "right" for side in sides],
        disable_numparse=True,
    )
    return "\n".join(line.rstrip() for line in table.splitlines())
