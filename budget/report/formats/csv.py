"""The report as one flat table for a spreadsheet, to be filtered by its `kind` column."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from budget.errors import printable
from budget.records.change import Change, ModelChange, SizeChange, SymbolChange
from budget.records.history import HistoryRow, Reading
from budget.records.limits import Verdict
from budget.records.link import ComponentRow, Total
from budget.records.models import ModelRow
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Delta, Facts, Table, cell_text
from budget.report.sections import whole
from budget.report.sections.failure import cure, why
from budget.report.wording import unverified_text, warning_text

# Scripts may rely on the order: add columns only at the end.
COLUMNS = ("board", "kind", "name", "part", "symbol", "object", "flash", "sram", "limit", "value", "count")

_Row = Mapping[str, str | int | None]


def to_csv(report: Report) -> str:
    """Return the report as CSV, with the `COLUMNS` as its header. A history has one column more."""
    text = io.StringIO()
    columns = (*COLUMNS, "report") if report.history else COLUMNS
    # A later release's report may name a memory that has no column here.
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    board = report.build or None
    for row in _rows(report):
        writer.writerow({key: _plain(value) for key, value in {"board": board, **row}.items()})
    return text.getvalue()


def _plain(value: str | int | None) -> str | int | None:
    if not isinstance(value, str):
        return value
    text = printable(value, len(value))
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _rows(report: Report) -> Iterator[_Row]:
    yield from _link(report.total, report.components or (), report.limits or ())
    yield from map(_warning, report.warnings or ())
    for region in report.regions or ():
        yield {"kind": "region", "name": region.name, region.memory: region.used, "limit": region.length}
    yield from _models(report.models or ())
    if report.change:
        yield from _change(report.change)
    for build in report.builds or ():
        rows = [*_link(build.total, build.components, build.limits), *map(_warning, build.warnings)]
        if build.change:
            rows.append({"kind": "total change", **_sizes("total", build.change.flash, build.change.sram)})
        yield from ({**row, "board": build.name} for row in rows)
    for step in report.history or ():
        yield from ({**row, "board": step.build or None, "report": step.label} for row in _history(step))
    for board in report.boards or ():
        yield {"board": board.name, "kind": "board", **_sizes(board.title, board.flash, board.sram)}
    yield from (row for block in whole.further(replace(report, history=None)) for row in _block(block))
    yield from ({"kind": "note", "value": note} for note in report.notes)
    for item in report.unverified or ():
        yield {
            "kind": "accepted" if item.accepted else "unverified",
            "name": item.kind,
            "value": unverified_text(item),
        }
    yield from ({"kind": "failure", "value": failure} for failure in report.failures)
    explained: list[Block] = [*why(report), *cure(report)]
    yield from (row for block in explained for row in _block(block))


def _models(models: Iterable[ModelRow]) -> Iterator[_Row]:
    for model in models:
        size = model.arena.size if model.arena else None
        ops = " ".join(model.ops)
        yield {"kind": "model", "name": model.name, "flash": model.bytes, "sram": size, "value": ops}
        if model.arena:
            for key in ("head", "tail", "used", "minimum"):
                yield {"kind": "arena", "name": model.name, "part": key, "sram": getattr(model.arena, key)}


def _sizes(name: str, flash: int, sram: int) -> _Row:
    return {"name": name, "flash": flash, "sram": sram}


def _link(
    total: Total | None, components: Iterable[ComponentRow], limits: Iterable[Verdict]
) -> Iterator[_Row]:
    if total:
        yield {"kind": "total", **_sizes("total", total.flash, total.sram)}
    for row in components:
        yield {"kind": "component", **_sizes(row.name, row.flash, row.sram), "value": row.source}
        for part in row.parts:
            yield {"kind": "part", "part": part.name, **_sizes(row.name, part.flash, part.sram)}
            for item in part.contributors:
                where = {"part": part.name, "symbol": item.symbol, "object": item.object}
                yield {"kind": "symbol", **where, **_sizes(row.name, item.flash, item.sram)}
    yield from map(_limit, limits)


def _limit(verdict: Verdict) -> _Row:
    return {
        "kind": "growth limit" if verdict.growth else "limit",
        "name": verdict.name,
        "part": verdict.memory,
        verdict.memory or "count": verdict.used,
        "limit": verdict.limit,
        "value": whole.RESULTS[verdict.ok].text,
    }


def _warning(level: Verdict) -> _Row:
    return {**_limit(level), "kind": "warning", "value": warning_text(level)}


def _change(change: Change) -> Iterator[_Row]:
    def changed(kind: str, name: str, row: SizeChange | SymbolChange, **where: str) -> _Row:
        sizes = _sizes(name, row.flash.change, row.sram.change)
        return {"kind": f"{kind} change", **sizes, **where, "value": row.status}

    if change.total:
        yield changed("total", "total", change.total)
    for row in change.components:
        yield changed("component", row.name, row)
        yield from (changed("part", row.name, part, part=part.name) for part in row.parts)
    for item in change.symbols:
        yield changed("symbol", item.component, item, part=item.part, symbol=item.symbol, object=item.object)
    yield from _model_changes(change.models)


def _model_changes(models: Iterable[ModelChange]) -> Iterator[_Row]:
    for model in models:
        sizes = {"flash": model.bytes.change, "sram": model.arena.size.change if model.arena else None}
        yield {"kind": "model change", "name": model.name, **sizes, "value": model.status}
        for status, ops in (("added", model.added_ops), ("removed", model.removed_ops)):
            yield from ({"kind": "op change", "name": model.name, "part": op, "value": status} for op in ops)


def _history(step: HistoryRow) -> Iterator[_Row]:
    def figures(field: str, **readings: Reading | None) -> _Row:
        return {memory: getattr(reading, field, None) for memory, reading in readings.items()}

    about = {"part": step.source, "value": step.outcome}
    yield {"kind": "history", "name": "total", **figures("bytes", flash=step.flash, sram=step.sram), **about}
    if step.arena:
        yield {"kind": "history arena", "name": "arena", "sram": step.arena.bytes, "limit": step.arena.limit}
    if step.against is not None:
        changes = figures("change", flash=step.flash, sram=step.sram)
        yield {"kind": "total change", "name": "total", **changes, "value": step.against}
    yield from ({"kind": "component change", **_sizes(m.name, m.flash, m.sram)} for m in step.components)
    yield from _model_changes(step.models)


def _block(block: Block) -> Iterator[_Row]:
    """Yield a row for each cell, fact or line of a part that has no columns of its own."""
    if isinstance(block, Table):
        kind = (block.title or block.headers[0]).lower()
        for first, *cells in block.rows:
            for header, cell in zip(block.headers[1:], cells, strict=False):
                if cell is not None:
                    yield {"kind": kind, "name": cell_text(first), "part": header, "value": _value(cell)}
    elif isinstance(block, Facts):
        yield from ({"kind": "fact", "name": block.title, "part": k, "value": v} for k, v in block.facts)
    else:
        name = block.title or block.label
        yield from ({"kind": "text", "name": name, "value": line} for line in block.lines)


def _value(cell: Cell) -> str | int:
    """Return a cell as a bare number if it is one, or else as its text."""
    if isinstance(cell, Delta):
        return cell.bytes
    return cell if isinstance(cell, int) else cell_text(cell)
