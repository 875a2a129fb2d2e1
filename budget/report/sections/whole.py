"""The report's parts as blocks, in the order in which they are read.

To show a new part in text, Markdown and HTML, write a function from the report to its blocks, and list it in
`_BODY`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from budget.records.link import PARTS
from budget.records.models import ArenaRow
from budget.records.report import Fact, Report, Setup
from budget.report.blocks import Block, Cell, Delta, Facts, Lines, Nested, Table, Tone, Toned
from budget.report.folders import by_folder
from budget.report.sections import (
    builds,
    change,
    explanation,
    forecast,
    history,
    measurement,
    regions,
    shrinking,
    why,
)
from budget.report.wording import (
    MEMORY_NAMES,
    limit_title,
    part_title,
    unverified_text,
    verdict_line,
    warning_text,
)
from budget.units import format_bytes, format_capacity, format_time

_ITEMISED = ("kernels", "application", "other")  # components whose parts get rows: ops, folders and reasons
_MOST_PARTS, _MOST_FOLDERS = 30, 15

_TONES: dict[str, Tone] = {"passed": "good", "unverified": "warning", "failed": "bad"}
RESULTS = {True: Toned("ok", "good"), False: Toned("OVER", "bad"), None: Toned("NOT CHECKED", "warning")}


def title(report: Report) -> str:
    """Return the headline of a page."""
    passed = "Within budget" if report.builds or any(v.ok for v in report.limits or ()) else "Budget report"
    verdict = {"failed": "Budget check failed", "unverified": "Budget unverified"}.get(report.outcome, passed)
    return f"{verdict}: {report.build}" if report.build else verdict


def tone(report: Report) -> Tone:
    """Return the tone of a report's verdict. One that has judged nothing does not look like a pass."""
    is_idle = report.outcome == "passed" and not (report.limits or report.builds)
    return "plain" if is_idle else _TONES[report.outcome]


def heading(report: Report) -> Iterator[Lines]:
    """Yield the lines that say what the report is about: its map, board, settings and target."""
    setup = report.setup
    if not setup:
        return
    facts = (
        f"{setup.map} ({setup.linker})" if setup.map else "",
        f"board {setup.board}" if setup.board else "",
        f"variant {setup.variant}" if setup.variant else "",
        f"settings from {setup.config}" if setup.config else "",
        f"labelled {report.label}" if report.label else "",
    )
    line = ", ".join(filter(None, facts))
    about = line if setup.map else line[:1].upper() + line[1:]
    if lines := list(filter(None, (about, *(_target(setup) if report.models else ())))):
        yield Lines(lines)


def body(report: Report) -> Iterator[Block]:
    """Yield the blocks of every part that the report has, between its heading and its outcome."""
    for section in _BODY:
        yield from section(report)


def further(report: Report) -> Iterator[Block]:
    """Yield the parts of the body that CSV has no columns for."""
    tabulated = (
        _models,
        regions.blocks,
        _components,
        change.blocks,
        _limits,
        builds.blocks,
        _boards,
        _notes,
    )
    for section in _BODY:
        if section not in tabulated:
            yield from section(report)


def remarks(report: Report) -> Iterator[Lines]:
    """Yield the warnings, and what is unverified and not accepted."""
    if report.warnings:
        yield Lines(list(map(warning_text, report.warnings)), "WARNING", "warning")
    if report.doubts:
        yield Lines(list(map(unverified_text, report.doubts)), "UNVERIFIED", "warning")


def outcome(report: Report) -> Iterator[Lines]:
    """Yield what is accepted, the remarks, and then the verdict, unless `failure` has to give that.

    These stand last in a terminal, where the eye lands, and first on a page.
    """
    if accepted := [unverified_text(item) for item in report.unverified or () if item.accepted]:
        yield Lines(accepted, "Accepted")
    yield from remarks(report)
    if report.ok and (line := verdict_line(report).strip()):
        yield Lines([line], tone=tone(report))


def _target(setup: Setup) -> Iterator[str]:
    yield f"Target: {setup.target}"
    for source in dict.fromkeys(fact.source for fact in setup.read):
        facts = (_fact(each) for each in setup.read if each.source == source and each.name != "quirks")
        yield f"From {source}: {', '.join(facts)}"


def _fact(fact: Fact) -> str:
    """Return a fact in words. A release's date is that of the first TFLM which behaves so."""
    is_date = fact.name == "release" and fact.value[:1].isdigit()
    return f"{fact.name} {fact.value}{' or later' if is_date else ''}"


def _models(report: Report) -> Iterator[Block]:
    for model in report.models or ():
        facts = [("ops", ", ".join(model.ops) or "none")]
        if model.reserved_ops:
            facts.append(("reserved", ", ".join(model.reserved_ops)))
        for role, tensors in (("input", model.inputs or ()), ("output", model.outputs or ())):
            facts += ((f"{role} {n}" if tensors[1:] else role, str(each)) for n, each in enumerate(tensors))
        if model.arena:
            facts += _arena(model.arena)
        where = "" if model.linked else ", outside the link"
        yield Facts(
            f"{model.name}: {format_bytes(model.bytes)}{where}", facts, detail=bool(report.components)
        )


def _arena(arena: ArenaRow) -> Iterator[tuple[str, str]]:
    spare = arena.size - arena.minimum
    if arena.group and arena.one_at_a_time:
        yield "arena", f"shared: the minimum is for whichever model of the group {arena.group} is loaded"
    elif arena.group:
        yield "arena", f"shared: the figures are for all the models of the group {arena.group}"
    if arena.used:
        yield "used", f"{format_bytes(arena.used)} = head {arena.head:,} + tail {arena.tail:,}"
    bound = "at most " if arena.at_most else ""
    yield "minimum", f"{bound}{format_bytes(arena.minimum)} ({arena.source}): {arena.reason}"
    how = "fixed" if arena.fixed else f"with a margin of {format_bytes(spare)}"
    yield "size", f"{format_bytes(arena.size)}, {how}"
    for name, part in ((name, getattr(arena, name)) for name in PARTS if getattr(arena, name)):
        linked = "" if part.linked is None else f", linked {format_bytes(part.linked)}"
        yield (
            part_title(name),
            f"minimum {format_bytes(part.minimum)}, size {format_bytes(part.size)}{linked}",
        )
    if arena.fast_scratch:
        yield "fast scratch", f"{format_bytes(arena.fast_scratch)}, if the NPU's driver is given fast memory"
    if arena.linked is not None:
        yield "linked", format_bytes(arena.linked)
    if arena.declared:
        yield "declared", f"{', '.join(arena.declared)}: your figures, which are taken on trust"
    if arena.unchecked:
        yield "unchecked", f"{'; '.join(arena.unchecked)} (read from TFLM's source, never run against it)"


def _components(report: Report) -> Iterator[Block]:
    if not report.components:
        return
    rows: list[Sequence[Cell]] = []
    for row in report.components:
        share = "unknown" if row.arena_share is None else row.arena_share or None
        rows.append((row.name, row.flash, row.sram, share, row.source))
        if row.name in _ITEMISED or any(part.fills for part in row.parts):
            parts, most = (
                (by_folder(row.parts), _MOST_FOLDERS)
                if row.name == "application"
                else (row.parts, _MOST_PARTS)
            )
            shown, rest = parts[:most], parts[most:]
            rows += ((Nested(part.name), part.flash, part.sram, None, None) for part in shown)
            if rest:
                flash, sram = sum(part.flash for part in rest), sum(part.sram for part in rest)
                rows.append((Nested(f"{len(rest)} more"), flash, sram, None, None))
    if report.total:
        rows.append(("total", report.total.flash, report.total.sram, None, None))
    if report.needed and report.needed != report.total:
        rows.append(("needed of the chip's own", report.needed.flash, report.needed.sram, None, None))
    headers = ("Component", *MEMORY_NAMES.values(), "In arena", "Source")
    yield Table(headers, "lrrrl", rows, "Components", detail=bool(report.limits))


def _limits(report: Report) -> Iterator[Block]:
    rows = []
    for verdict in report.limits or ():
        result = RESULTS[verdict.ok]
        noted = Toned(f"{result.text} ({verdict.note})", result.tone) if verdict.note else result
        used = limit_cell(verdict.used, verdict.unit, is_change=verdict.growth)
        figures = (limit_cell(figure, verdict.unit) for figure in (verdict.limit, verdict.headroom))
        rows.append((limit_title(verdict), used, *figures, noted))
    if rows:
        yield Table(("Budget", "Used", "Limit", "Headroom", "Result"), "lrrrl", rows, "Limits")


def limit_cell(figure: int | None, unit: str, *, is_change: bool = False) -> Cell:
    """Return the cell for one figure of a limit. Only a time has its unit with it."""
    if figure is None:
        return None
    if unit == "us":
        return f"{'+' if is_change and figure > 0 else ''}{format_time(figure)}"
    return Delta(figure) if is_change else figure


def _files(report: Report) -> Iterator[Block]:
    if report.files:
        yield Lines([f"{file.status:8} {file.path}" for file in report.files], title="Files", verbatim=True)


def _boards(report: Report) -> Iterator[Block]:
    boards = report.boards
    if not boards:
        return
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
    yield Table(("Board", "Core", "Clock", *MEMORY_NAMES.values(), "Part"), "llrrrl", rows, "Boards")
    if len(boards) > 1 or not boards[0].banks:
        return
    banks = [
        (
            bank.name,
            MEMORY_NAMES[bank.memory],
            None if bank.origin is None else f"0x{bank.origin:08x}",
            format_capacity(bank.length),
        )
        for bank in boards[0].banks
    ]
    yield Table(("Bank", "Memory", "Origin", "Size"), "lllr", banks, "Banks")
    yield Lines([boards[0].source], "Source")


def _notes(report: Report) -> Iterator[Block]:
    if report.notes:
        yield Lines(report.notes, "Note", title="Notes")


_BODY: tuple[Callable[[Report], Iterable[Block]], ...] = (
    _models,
    measurement.blocks,
    explanation.blocks,
    shrinking.blocks,
    regions.blocks,
    _components,
    change.blocks,
    _limits,
    forecast.advice_blocks,
    forecast.fit_blocks,
    forecast.cost_blocks,
    builds.blocks,
    history.blocks,
    why.blocks,
    _files,
    _boards,
    _notes,
)
