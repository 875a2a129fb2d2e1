"""A report as a list of things that passed or failed, which is what CI systems take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budget.records.limits import Verdict
from budget.records.report import Report
from budget.report.wording import broken_limit, failure_text, limit_title, quantity, unit_of


class Case(NamedTuple):
    board: str  # empty if there is none
    name: str  # the same in every run, so that a CI system can follow it
    ok: bool | None  # None: not checked
    messages: tuple[str, ...]
    file: str | None = None
    line: int | None = None


def cases(report: Report) -> Iterator[Case]:
    """One for each limit, and one for all else that can fail, such as an overflowed region."""
    for build in report.builds or ():
        yield from _of_build(build.name, build.limits, build.failures)
    if not report.builds:
        board = report.setup.board if report.setup else None
        yield from _of_build(board or "", report.limits or (), report.failures)


def _of_build(board: str, limits: Sequence[Verdict], failures: Sequence[str]) -> Iterator[Case]:
    others = list(failures)
    for verdict in limits:
        message = _message(verdict)
        others = [text for text in others if text != message]
        yield Case(board, limit_title(verdict), verdict.ok, (message,), verdict.file, verdict.line)
    yield Case(board, "other checks", not others, tuple(others))


def _message(verdict: Verdict) -> str:
    title, note = limit_title(verdict), f" ({verdict.note})" if verdict.note else ""
    if verdict.used is None or verdict.limit is None:
        return f"{title} was NOT CHECKED{note}."
    if failure := broken_limit(verdict):
        return failure_text(failure)
    return f"{title} is {verdict.used:,} of {quantity(verdict.limit, unit_of(verdict))}{note}."
