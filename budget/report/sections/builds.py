"""Several builds' reports as one table."""

from collections.abc import Iterator, Sequence

from budget.records.limits import Verdict
from budget.records.report import BuildRow, Report
from budget.report.blocks import Block, Cell, Delta, Lines, Table, Toned
from budget.report.wording import MEMORY_NAMES, forecast_suffix, limit_title, quantity, tightest, warning_text

Column = tuple[str, str, Sequence[Cell]]  # its header, its side and its cells


def blocks(report: Report) -> Iterator[Block]:
    """Yield a table with a row for each build, and then their warnings."""
    builds = report.builds or ()
    columns: list[Column] = [("Board", "l", [build.name for build in builds])]
    for key, name in MEMORY_NAMES.items():
        columns += (
            (name, "r", [getattr(b.total, key) if b.total else None for b in builds]),
            ("Change", "r", [Delta(getattr(b.change, key)) if b.change else None for b in builds]),
        )
    nearest = [tightest(build.limits) for build in builds]
    columns += (
        ("Arena", "r", [build.arena for build in builds]),
        ("Tightest limit", "l", [limit_title(verdict) if verdict else None for verdict in nearest]),
        ("Headroom", "r", [_headroom(verdict) if verdict else None for verdict in nearest]),
        ("Result", "l", [_result(build) for build in builds]),
    )
    yield from table_of(columns, "Boards")
    if warnings := [f"{build.name}: {warning_text(level)}" for build in builds for level in build.warnings]:
        yield Lines(warnings, "WARNING", "warning")


def table_of(columns: Sequence[Column], title: str) -> Iterator[Table]:
    """Yield a table of the columns that are not empty, if there are any."""
    if columns := [column for column in columns if any(cell is not None for cell in column[2])]:
        headers, sides, cells = zip(*columns, strict=True)
        yield Table(headers, "".join(sides), list(zip(*cells, strict=True)), title)


def _headroom(verdict: Verdict) -> Cell:
    """Return what a limit has to spare. A bare number would be read as bytes, so a time has its unit."""
    spare = verdict.headroom
    return quantity(spare, verdict.unit) if verdict.unit and spare is not None else spare


def _result(build: BuildRow) -> Toned:
    note = forecast_suffix(build)
    if not build.ok:
        return Toned(f"FAILED{note}", "bad")
    if doubts := sum(not item.accepted for item in build.unverified or ()):
        return Toned(f"{doubts} UNVERIFIED{note}", "warning")
    if skipped := sum(verdict.ok is None for verdict in build.limits):
        return Toned(f"ok{note}, {skipped} NOT CHECKED", "warning")
    if count := len(build.warnings):
        return Toned(f"ok{note}, {count} WARNING{'S' if count > 1 else ''}", "warning")
    return Toned(f"ok{note}", "good")
