"""The `history` workflow: the change from each stored report to the next."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from budget.errors import BudgetError, listed
from budget.records.history import HistoryRow, Move, Reading
from budget.records.limits import Verdict
from budget.records.link import MEMORIES, Part, Source
from budget.records.measurement import RUN_UNITS
from budget.report import Report
from budget.report.changes import compare
from budget.report.first_release import counted_alike, is_first_release
from budget.report.formats.json import read_report
from budget.report.wording import MEMORY_NAMES, forecast_suffix
from budget.workflows.report import combined

_MOST_LAYERS = 5  # of each model in a row


def history(paths: Sequence[Path | str]) -> Report:
    """Return a row for each stored report, the oldest first as in `paths`.

    A folder stands for the reports in it. The outcome is that of the newest report of each board and
    variant, and of its newest link.
    """
    files, named = report_files(paths), set(map(Path, paths))
    series: dict[tuple[str, Source], _Series] = defaultdict(_Series)
    rows: dict[int, HistoryRow] = {}
    newest: dict[Path, Report] = {}
    left_out: list[str] = []
    # From the newest back, since that one gives the verdict. Only a few reports are in memory at a time.
    for index, (file, name) in reversed(list(enumerate(zip(files, _names(files), strict=True)))):
        report = read_report(file)
        if report.history and len(files) == 1:
            return report
        if not (source := _source(report)):
            if file in named:
                fix = "Give each board's own reports, from its build or from 'budget check'."
                raise BudgetError("this is not the report of one firmware", file=file, fix=fix)
            left_out.insert(0, name)
            continue
        build, setup = report.build, report.setup
        if (build, source) not in series and (source == "map" or all(build != known for known, _ in series)):
            newest = {file: replace(report, change=None), **newest}
        row = HistoryRow(
            label=report.label or name,
            board=setup.board if setup else None,
            variant=setup.variant if setup else None,
            source=source,
            outcome=report.outcome,
            failures=report.failures,
            causes=report.causes or (),
            doubts=report.doubts,
        )
        rows.update(series[build, source].prepend(index, row, report))
    if not rows:
        raise BudgetError(
            "there is no report of a firmware to show", fix="Name one, or a folder that has some."
        )
    notes = [note for each in series.values() for note in each.notes]
    if left_out:
        notes.append(f"Left out, as not the report of one firmware: {listed(left_out, 3)}.")
    return replace(_verdict(newest), history=tuple(rows[i] for i in sorted(rows)), notes=tuple(notes))


def report_files(paths: Iterable[Path | str]) -> list[Path]:
    """Return the paths, with each folder replaced by the .json files under it in the order of their names."""
    files = []
    for path in map(Path, paths):
        under = (f for f in path.rglob("*.json") if "/." not in f"/{f.relative_to(path).as_posix()}")
        found = sorted(under, key=_by_number) if path.is_dir() else [path]
        if not found:
            raise BudgetError("the folder holds no .json file", file=path, fix="Check the path.")
        files += found
    return files


def _by_number(file: Path) -> list[str | int]:
    """Return a sort key that puts build-9 before build-10."""
    return [int(run) if n % 2 else run for n, run in enumerate(re.split("([0-9]+)", file.as_posix()))]


def _names(files: Sequence[Path]) -> list[str]:
    """Return what stands for a missing label: the file's name, with its folders if names repeat."""
    if len({file.name for file in files}) == len(set(files)):
        return [file.name for file in files]
    whole = [Path(os.path.normpath(file.absolute())) for file in files]
    top = next((folder for folder in whole[0].parents if all(f.is_relative_to(folder) for f in whole)), None)
    return [(file.relative_to(top) if top else file).as_posix() for file in whole]


def _source(report: Report) -> Source | None:
    """Return which kind of figures the report has, or None if it is not about one firmware."""
    if report.builds or report.history or report.fits:
        return None
    if report.total:
        return "forecast" if forecast_suffix(report) else "map"
    if any(cause.kind == "build-failed" for cause in report.causes or ()):
        return "map"
    return "computed" if report.models else None


def _verdict(newest: dict[Path, Report]) -> Report:
    """Return what these reports were judged on, without their figures."""
    if len(newest) > 1:
        return combined(newest)
    (last,) = newest.values()
    keys = ("setup", "label", "limits", "failures", "causes", "unverified", "warnings", "remedy")
    return Report(**{key: getattr(last, key) for key in keys})


class _Series:
    """The reports of one board, variant and source, which are added from the newest to the oldest."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        # The last to be added that has figures, with its place and its row.
        self._later: tuple[int, HistoryRow, Report] | None = None

    def prepend(self, index: int, row: HistoryRow, report: Report) -> Iterator[tuple[int, HistoryRow]]:
        """Yield the row with its figures, and the row after it with its changes."""
        if not report.total and row.source == "map":
            yield index, row
            return
        if self._later is None:
            row = replace(row, **_readings(report, ()))
        else:
            place, later_row, later = self._later
            before, after, unlike = counted_alike(report, later)
            row = replace(row, **_readings(before, unlike if is_first_release(report) else ()))
            if unlike:
                what = " and ".join(MEMORY_NAMES[memory] for memory in unlike)
                pair = f"{row.label} and {later_row.label}"
                self.notes.append(f"{pair} count {what} in different ways, so what moved in it is not shown.")
            yield place, _changed(row, later_row, _outline(before), _outline(after), unlike)
        yield index, row
        self._later = index, row, report


def _outline(report: Report) -> Report:
    """Return the report with its parts merged, which is quicker to compare. Those that fill a region stay."""
    rows = []
    for row in report.components or ():
        own = [part for part in row.parts if part.fills]
        rest = Part("", row.flash - sum(p.flash for p in own), row.sram - sum(p.sram for p in own), ())
        rows.append(replace(row, parts=(*own, rest)))
    return replace(report, components=tuple(rows))


def _readings(report: Report, unlike: Sequence[str]) -> dict[str, Any]:
    """Return the row's figures, by the names of their fields."""
    limits = {(v.name, v.memory): v for v in report.limits or () if v.kind != "region" and not v.growth}
    readings, total = {}, report.need
    linked = sum(row.sram for row in report.components or () if row.name == "arena")
    if size := report.arena_size or linked:
        held = limits.get(("arena", "sram"))
        # The limit is held against the link's array, which may be the user's own and of another size.
        readings["arena"] = Reading(
            size,
            limit=held.limit if held else None,
            headroom=held.headroom if held and held.used == size else None,
        )
    for key in RUN_UNITS:
        if figures := [model.run_figures[key] for model in report.models or () if key in model.run_figures]:
            held = next((v for v in limits.values() if (v.kind, v.name) == ("run", key)), None)
            readings[key] = _reading(max(figures), held)
    if not total:
        return readings
    for key in MEMORIES:
        size, held = getattr(total, key), limits.get(("total", key))
        if size or key not in unlike:
            readings[key] = _reading(size, held)
    return readings


def _reading(figure: int, held: Verdict | None) -> Reading:
    return Reading(figure, limit=held.limit, headroom=held.headroom) if held else Reading(figure)


def _changed(
    old: HistoryRow, new: HistoryRow, before: Report, after: Report, unlike: Sequence[str]
) -> HistoryRow:
    """Return the new row with its changes. `before` and `after` are the two reports, counted alike."""
    change = compare(before, after, old.label)
    total = change.need
    changes: dict[str, int] = {key: total.need(key).change for key in MEMORIES if total}
    # What the models declare is not compared with what a link holds.
    if old.arena and new.arena and bool(before.arena_size) == bool(after.arena_size):
        changes["arena"] = new.arena.bytes - old.arena.bytes
    for key in (key for key in RUN_UNITS if getattr(old, key) and getattr(new, key)):
        changes[key] = getattr(new, key).bytes - getattr(old, key).bytes
    readings = {
        key: replace(getattr(new, key), change=size)
        for key, size in changes.items()
        if getattr(old, key) and getattr(new, key)
    }
    moves = (
        Move(row.name, *(0 if key in unlike else row.need(key).change for key in MEMORIES))
        for row in change.components
    )
    moved = sorted((m for m in moves if m.flash or m.sram), key=lambda m: -abs(m.flash) - abs(m.sram))
    changed = (model for model in change.models if model.status != "same")
    models = tuple(replace(model, layers=model.layers and model.layers[:_MOST_LAYERS]) for model in changed)
    return replace(new, **readings, against=old.label, components=tuple(moved), models=models)
