"""The change from each of several reports to the next, as blocks."""

from collections.abc import Iterator, Sequence
from functools import partial

from budget.errors import listed, printable
from budget.records.change import ModelChange
from budget.records.history import HistoryRow, Reading
from budget.records.measurement import RUN_UNITS
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Delta, Toned, cell_text
from budget.report.sections.builds import Column, table_of
from budget.report.sections.change import signed
from budget.report.sections.history_row import row_blocks
from budget.report.wording import MEMORY_NAMES, quantity
from budget.units import format_time

FIGURES = {**MEMORY_NAMES, "arena": "Arena"}  # the fields of a row that hold a `Reading` of a size

_READINGS = {**FIGURES, **{key: key.capitalize() for key in RUN_UNITS}}
_MOST_NAMED = 3
_LONGEST_LABEL = 48
_SOURCES = {"forecast": "forecasts", "computed": "models alone"}
_OUTCOMES = {
    "passed": Toned("ok", "good"),
    "unverified": Toned("UNVERIFIED", "warning"),
    "failed": Toned("FAILED", "bad"),
}


def series(report: Report) -> dict[str, list[HistoryRow]]:
    """Return the rows of a history, in groups that are compared with each other.

    Each key says what sets its group apart: " of nrf52840, forecasts".
    """
    found: dict[str, list[HistoryRow]] = {}
    for row in report.history or ():
        name = ", ".join(filter(None, (row.build, _SOURCES.get(row.source))))
        found.setdefault(name and f" of {name}", []).append(row)
    return found


def blocks(report: Report) -> Iterator[Block]:
    """Yield a table for each series of reports.

    The newest stands first, so that it stays where a table is cut short.
    """
    for name, rows in series(report).items():
        columns: list[Column] = [
            ("No.", "r", range(1, len(rows) + 1)),
            ("Report", "l", [printable(row.label, _LONGEST_LABEL) for row in rows]),
        ]
        for key, title in _READINGS.items():
            values, changes = zip(*(_cells(getattr(row, key), key) for row in rows), strict=True)
            columns += (title, "r", values), ("Change", "r", changes)
        columns += (
            ("Result", "l", [result(row) for row in rows]),
            ("Moved most", "l", ["; ".join(movers(row)) or None for row in rows]),
        )
        count = f"{len(rows):,} report{'s' if len(rows) > 1 else ''}{name}"
        caption = f"{count}, numbered in the order given. The last is taken as the newest, and stands first."
        for table in table_of(columns, f"History{name}"):
            yield table._replace(rows=table.rows[::-1], caption=caption, opens=partial(_opened, rows[::-1]))


def _opened(rows: Sequence[HistoryRow], place: int) -> Iterator[Block]:
    return row_blocks(rows[place])


def _cells(reading: Reading | None, key: str) -> tuple[Cell, Cell]:
    """Return the cells of a figure and of its change."""
    if reading is None:
        return None, None
    change = Delta(reading.change) if reading.change else None
    if key != "time":
        return reading.bytes, change
    return format_time(reading.bytes), change and signed(change.bytes, "us")


def result(row: HistoryRow) -> Cell:
    """Return the cell for a report's outcome. It says so if the build stopped before its link."""
    outcome = _OUTCOMES.get(row.outcome, Toned(row.outcome, "plain"))
    has_stopped = row.source == "map" and not (row.flash or row.sram)
    return Toned(f"{outcome.text} (no link)", outcome.tone) if has_stopped else outcome


def figures(row: HistoryRow) -> Iterator[str]:
    """Yield a phrase on each figure, with its change."""
    for key, name in _READINGS.items():
        if reading := getattr(row, key):
            unit = RUN_UNITS.get(key, "B")
            change = f" ({signed(reading.change, unit)})" if reading.change else ""
            yield f"{name} {quantity(reading.bytes, unit)}{change}"


def movers(row: HistoryRow) -> Iterator[str]:
    """Yield a phrase on the components that moved most in each memory, and one on the models."""
    for key, name in MEMORY_NAMES.items():
        moves = sorted(((m.name, getattr(m, key)) for m in row.components), key=lambda move: -abs(move[1]))
        if moved := [_signed(*move) for move in moves if move[1]]:
            yield f"{name}: {listed(moved, _MOST_NAMED)}"
    models = sorted(row.models, key=lambda model: -abs(model.bytes.change))
    yield from (f"model {model.name}: {_model(model)}" for model in models[:_MOST_NAMED])
    if models[_MOST_NAMED:]:
        yield f"{len(models) - _MOST_NAMED} more changed"


def _model(model: ModelChange) -> str:
    if model.status != "changed":
        return model.status
    sizes = ("size", model.bytes.change), ("arena", model.arena.size.change if model.arena else 0)
    run = ((key, figure.change) for key in ("instructions", "stack") if (figure := getattr(model, key)))
    ops: Sequence[tuple[str, Sequence[str]]] = ("gains", model.added_ops), ("loses", model.removed_ops)
    facts = [_signed(*size) for size in (*sizes, *run) if size[1]]
    facts += (f"{verb} {listed(names, _MOST_NAMED)}" for verb, names in ops if names)
    facts += (f"most in layer {layer.title}" for layer in (model.layers or ())[:1])
    return ", ".join(facts) or "changed"


def _signed(name: str, change: int) -> str:
    return f"{name} {cell_text(Delta(change))}"
