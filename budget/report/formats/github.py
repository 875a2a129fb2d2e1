"""The report as GitHub Actions workflow commands: annotations, on the lines of budget.yaml where possible."""

import os
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from budget.records.report import Report
from budget.report.blocks import one_line
from budget.report.formats.cases import Account, Case, cases
from budget.report.sections import history, whole
from budget.report.sections.change import change_summary
from budget.report.wording import forecast_suffix
from budget.units import format_bytes

_MOST_OF_A_LEVEL = 10  # GitHub drops a step's other annotations without a word


def to_github(report: Report) -> str:
    """Return the report as workflow commands, one to a line: errors, warnings, and a notice if it passed."""
    return "".join(f"{command}\n" for command in _commands(report))


def _commands(report: Report) -> Iterator[str]:
    everything = list(cases(report))
    yield from _annotations("error", [each for each in everything if each.ok is False])
    yield from _annotations("warning", [each for each in everything if each.ok is None or each.warns])
    if report.ok:
        yield _command("notice", " ".join(_summary(report)), title="Budget")


def _annotations(level: str, found: Iterable[Case]) -> Iterator[str]:
    """Yield as many annotations as GitHub shows, the most important first.

    Boards take turns, so that none hides another.
    """
    boards: dict[str, list[tuple[Case, Account]]] = {}
    for each in sorted(found, key=_rank):
        boards.setdefault(each.board, []).extend((each, lines) for lines in _texts(each))
    turns = [item for turn in zip_longest(*boards.values()) for item in turn if item]
    turns.sort(key=lambda item: item[0].warns)
    shown = turns if len(turns) <= _MOST_OF_A_LEVEL else turns[: _MOST_OF_A_LEVEL - 1]
    for each, lines in shown:
        title = ", ".join(filter(None, (each.board, each.name)))
        file = each.file and _in_repository(each.file)
        yield _command(level, *lines, file=file, line=each.line, title=f"Budget: {title}")
    if rest := len(turns) - len(shown):
        where = "The full report lists them all: see --format text, markdown or html."
        yield _command(
            level, f"{rest} more {level}s are not shown here. {where}", title=f"Budget: more {level}s"
        )


def _texts(each: Case) -> Iterator[Account]:
    """Yield the lines for each message. Of a fault's failures, only the gravest tells the whole of it."""
    for message, account in zip_longest(each.messages, each.accounts):
        is_gravest = account and one_line(message).startswith(account[0])
        yield account if is_gravest else (message,)


def _rank(each: Case) -> tuple[bool, bool, float]:
    """Return the key that sorts cases by importance.

    What may not run at all comes first, then the limits by how far over they are, then warning levels.
    """
    return each.warns, each.excess is not None, -(each.excess or 0)


def _summary(report: Report) -> Iterator[str]:
    yield f"{whole.title(report)}."
    if total := report.need:
        yield f"Flash {format_bytes(total.flash)}, SRAM {format_bytes(total.sram)}{forecast_suffix(report)}."
    if report.change and report.change.total:
        yield change_summary(report.change)
    for name, (*_, last) in history.series(report).items():
        yield f"The newest report{name} is {last.label}: {', '.join(history.figures(last))}."


def _in_repository(file: str) -> str:
    """Return a file's path as an annotation has to give it.

    GitHub looks for the file from the top of the checkout, whichever folder the step ran in.
    """
    top = os.environ.get("GITHUB_WORKSPACE")
    path = Path(os.path.realpath(file))
    if top and path.is_relative_to(os.path.realpath(top)):
        return path.relative_to(os.path.realpath(top)).as_posix()
    return file


def _command(level: str, *lines: str, **properties: object) -> str:
    pairs = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(pairs)}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")
