"""The report as GitHub Actions workflow commands: an annotation on each line of budget.yaml that failed."""

import os
from collections.abc import Iterator
from pathlib import Path

from budget.records.report import Report
from budget.report import sections
from budget.report.blocks import one_line
from budget.report.formats.cases import cases
from budget.report.sections.change import change_summary
from budget.report.wording import forecast_suffix
from budget.units import format_bytes


def to_github(report: Report) -> str:
    return "".join(f"{command}\n" for command in _commands(report))


def _commands(report: Report) -> Iterator[str]:
    for each in cases(report):
        if each.ok:
            continue
        title = ", ".join(filter(None, (each.board, each.name)))
        file = each.file and _in_repository(each.file)
        level = "warning" if each.ok is None else "error"
        for message in each.messages:
            yield _command(level, message, file=file, line=each.line, title=f"Budget: {title}")
    if report.ok:
        yield _command("notice", " ".join(_summary(report)), title="Budget")


def _summary(report: Report) -> Iterator[str]:
    yield f"{sections.title(report)}."
    if total := report.needed or report.total:
        yield f"Flash {format_bytes(total.flash)}, SRAM {format_bytes(total.sram)}{forecast_suffix(report)}."
    if report.change and report.change.total:
        yield change_summary(report.change)


def _in_repository(file: str) -> str:
    """GitHub looks for the file from the top of the checkout, whichever folder the step ran in."""
    top = os.environ.get("GITHUB_WORKSPACE")
    path = Path(os.path.realpath(file))
    if top and path.is_relative_to(os.path.realpath(top)):
        return path.relative_to(os.path.realpath(top)).as_posix()
    return file


def _command(level: str, message: str, **properties: object) -> str:
    pairs = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(pairs)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")
