"""The `report` workflow: several builds' reports as one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.errors import BudgetError
from budget.records.link import Total
from budget.records.report import BuildRow
from budget.report import Report, read_report
from budget.report.first_release import unverified_of


def combine(paths: Sequence[Path | str]) -> Report:
    """Return a row for each stored report, named after its board and variant. It fails if one did."""
    return combined({Path(path): read_report(path) for path in paths})


def combined(reports: Mapping[Path, Report]) -> Report:
    """Combine reports that have been read already, as `combine` does."""
    counts = Counter(report.build for report in reports.values())
    rows: list[BuildRow] = []
    for path, report in reports.items():
        if report.history:
            raise BudgetError("the report is a history", file=path, fix="Show it on its own.")
        if not (report.builds or report.total or report.models or report.change or report.failures):
            raise BudgetError(
                "the report holds neither a link nor a model",
                file=path,
                fix="Combine the reports of builds, or of 'budget check'.",
            )
        build, file = report.build, path.as_posix()
        if not build:
            name = file
        elif counts[build] == 1:
            name = build
        else:
            name = f"{build} ({file})"
        rows += report.builds or [_row(name, report)]
    failures = (f"{row.name}: {failure}" for row in rows for failure in row.failures)
    doubts = (replace(item, fault=f"{row.name}: {item.fault}") for row in rows for item in unverified_of(row))
    return Report(builds=tuple(rows), failures=tuple(failures), unverified=tuple(doubts))


def _row(name: str, report: Report) -> BuildRow:
    change = report.change and report.change.need
    return BuildRow(
        name=name,
        ok=report.ok,
        total=report.need or (Total(change.flash.new, change.sram.new) if change else None),
        change=Total(change.flash.change, change.sram.change) if change else None,
        arena=report.arena_size,
        components=tuple(replace(row, parts=()) for row in report.components or ()),
        limits=report.limits or (),
        failures=report.failures,
        unverified=report.unverified,
        warnings=report.warnings or (),
        causes=report.causes,
        remedy=report.remedy,
    )
