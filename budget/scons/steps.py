"""What the actions do. They import this when they run, so that a null build does without it."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from budget import api, progress
from budget.config import Config
from budget.errors import BudgetError
from budget.files import write_files
from budget.records.kinds import OVERFLOWS
from budget.records.report import Report
from budget.report import read_report, render
from budget.report.colour import wants_colour
from budget.report.wording import verdict_line
from budget.shell import quote, use_utf8_in_pipes
from budget.workflows.build import arena_headers, figures_of_link, gate, unfinished, why_link_failed

_OF_SIZE = ("limit", "arena-too-small", *OVERFLOWS)  # the failures that the models alone can show

_overflows: dict[str, Report] = {}  # the reports on links that failed, by their files


def write_sources(config: Config, kind: str, files: Sequence[Path], *, stops: bool) -> None:
    """Write one kind of generated file. With `stops`, raise BudgetError if an arena's header is to fail.

    The compiler would repeat that fault for each file that includes the header, and could name no remedy.
    """
    is_held = stops and kind == "arena"
    texts, fault = arena_headers(config) if is_held else (api.render_sources(config, kinds=(kind,)), "")
    if fault:  # before any writing, since SCons keeps the signature of a failed step's old files
        raise BudgetError(fault)
    write_files({file: texts[file.name] for file in files})


def write_report(
    config: Config, program: Path, map_file: Path, hint: str | None, files: Mapping[str, Path]
) -> None:
    """Check a link, and write the report in each format of `files`, whatever its verdict.

    With `hint`, which says how to link TFLM, the link knowingly leaves it out.
    """
    report = gate(config, map_file, program, hint)
    write_files({file: render(report, name) for name, file in files.items()})


def enforce(report_file: Path, passed: Path) -> None:
    """Show a stored report, and raise BudgetError if it failed. Otherwise write the file `passed`."""
    report = read_report(report_file)
    _show(report, quote(report_file))
    if not report.ok:
        raise BudgetError("the budget check failed. The causes are above.")
    write_files({passed: f"{verdict_line(report)}\n"})


def explain_failed_link(config: Config, map_file: Path, hint: str | None, report_file: str) -> None:
    """Print what the map of a failed link shows. A report of an overflow is kept for `write_unfinished`."""
    found = why_link_failed(config, map_file, hint)
    if isinstance(found, str):
        use_utf8_in_pipes()
        print(f"budget: {found}", file=sys.stderr)
    elif found:
        _show(found, quote(report_file))
        _overflows[report_file] = found


def keep_last_link(report_file: Path) -> None:
    """Keep the figures of a report that is about to go, if it is of a link."""
    with suppress(BudgetError):  # there may be none
        if (report := read_report(report_file)).total:
            write_files({_last_link(report_file): render(figures_of_link(report), "json")})


def _last_link(report_file: Path) -> Path:
    return report_file.with_name(f".{report_file.name}.last-link")


def write_unfinished(config: Config, files: Mapping[str, Path], failed: Sequence[str]) -> None:
    """Write the report of a build that did not get as far as its gate. Show it if the models are over."""
    overflow = _overflows.get(str(files["json"]))
    report = overflow or unfinished(config, failed, _last_link(files["json"]))
    write_files({file: render(report, name) for name, file in files.items()})
    if not overflow and any(cause.kind in _OF_SIZE for cause in report.causes or ()):
        _show(report, quote(files["json"]))


def write_measurement(config: Config, target: Path) -> None:
    """Measure the models on the library, and store the report as JSON."""
    # The gate judges the limits, so a change to one does not call for another run.
    with progress.shown(progress.to_stderr):
        report = api.measure(config.without_limits())
    write_files({target: render(report, "json")})


def _show(report: Report, brief: str) -> None:
    use_utf8_in_pipes()
    print(render(report, colour=wants_colour(sys.stdout), brief=brief), end="", flush=True)
