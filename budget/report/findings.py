"""A report as a list of things that passed or failed, which is what CI systems take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from budget.report.data import Report
from budget.report.wording import broken_limits, limit_title, unit_of

if TYPE_CHECKING:
    from budget.footprint.limits import Verdict


@dataclass(frozen=True, slots=True)
class Finding:
    board: str  # empty if there is none
    name: str  # the same in every run, so that a CI system can follow it
    ok: bool | None  # None: not checked
    messages: tuple[str, ...]
    file: str | None = None
    line: int | None = None


def findings(report: Report) -> Iterator[Finding]:
    """One for each limit, and one for all else that can fail, such as an overflowed region."""
    for build in report.builds or ():
        yield from _of_build(build.name, build.limits, build.failures)
    if not report.builds:
        board = report.setup.board if report.setup else None
        yield from _of_build(board or "", report.limits or (), report.failures)


def _of_build(board: str, limits: Sequence[Verdict], failures: Sequence[str]) -> Iterator[Finding]:
    others = list(failures)
    for verdict in limits:
        message = _message(verdict)
        if verdict.ok is False:
            # A stored report holds the words of the release that wrote it.
            start = f"{limit_title(verdict)} is "
            stored = (text for text in others if text.startswith(start) and "over its limit" in text)
            message = message if message in others else next(stored, message)
            others = [text for text in others if text != message]
        yield Finding(board, limit_title(verdict), verdict.ok, (message,), verdict.file, verdict.line)
    yield Finding(board, "other checks", not others, tuple(others))


def _message(verdict: Verdict) -> str:
    title, note = limit_title(verdict), f" ({verdict.note})" if verdict.note else ""
    if verdict.used is None or verdict.limit is None:
        return f"{title} was NOT CHECKED{note}."
    within = f"{title} is {verdict.used:,} of {unit_of(verdict)(verdict.limit)}{note}."
    return next(iter(broken_limits([verdict])), within)
