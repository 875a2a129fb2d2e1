"""A report as a list of things that passed or failed, which is what CI systems take."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from budget.records.kinds import OF_LIMITS
from budget.records.limits import Verdict
from budget.records.report import Report
from budget.report.faults import Fault, faults, of_builds
from budget.report.formats.screen import failure_items
from budget.report.wording import (
    bare,
    broken_limit,
    failure_text,
    limit_title,
    quantity,
    unit_of,
    unverified_text,
    warning_text,
)

Account = tuple[str, ...]  # the lines on one fault: what broke, why, and what to do


class Case(NamedTuple):
    """One thing that passed, failed or was not checked."""

    board: str  # empty if there is none
    name: str  # the same in every run, so that a CI system can follow it
    ok: bool | None  # None: not checked
    messages: tuple[str, ...]
    file: str | None = None
    line: int | None = None
    warns: bool = False  # it is a warning level that is passed, which is no failure
    excess: float | None = None  # of a limit or a level: by what share of it the figure is over
    accounts: tuple[Account, ...] = ()  # of a failure: one for each message, which several may share


def cases(report: Report) -> Iterator[Case]:
    """Yield a case for each limit, warning and unverified kind, and one for all else that can fail."""
    for name, build in of_builds(report):
        yield from _of_build(name or report.build, build)


def _of_build(board: str, build: Report) -> Iterator[Case]:
    told = ((fault, _account(build, fault)) for fault in faults(build))
    found = [(breach, account) for fault, account in told for breach in fault.breaches]
    accounts = {breach.verdict: account for breach, account in found}
    others = {breach.text: account for breach, account in found if not breach.verdict}
    for verdict in build.limits or ():
        yield _of_limit(board, verdict, _message(verdict))._replace(accounts=(accounts.get(verdict, ()),))
    for level in build.warnings or ():
        case = _of_limit(board, level, warning_text(level))
        yield case._replace(name=f"{case.name} warning level", ok=True, warns=True)
    doubts: dict[str, list[str]] = {}
    for item in build.unverified or ():
        is_shown = item.kind in OF_LIMITS and any(verdict.ok is None for verdict in build.limits or ())
        if not (item.accepted or is_shown):
            doubts.setdefault(item.kind, []).append(unverified_text(item))
    yield from (Case(board, kind, None, tuple(texts)) for kind, texts in doubts.items())
    yield Case(board, "other checks", not others, tuple(others), accounts=tuple(others.values()))


def _account(build: Report, fault: Fault) -> Account:
    alone = replace(build, failures=tuple(breach.text for breach in fault.breaches))
    first, *rest = (line for item in failure_items(alone) for line in item.lines)
    return first.removeprefix("FAILED: "), *rest


def _of_limit(board: str, verdict: Verdict, message: str) -> Case:
    excess = -(verdict.headroom or 0) / (verdict.limit or 1)
    return Case(
        board, limit_title(verdict), verdict.ok, (message,), verdict.file, verdict.line, excess=excess
    )


def _message(verdict: Verdict) -> str:
    title, note = limit_title(verdict), f" ({verdict.note})" if verdict.note else ""
    if verdict.used is None or verdict.limit is None:
        return f"{title} was NOT CHECKED{note}."
    if failure := broken_limit(verdict):
        return failure_text(failure)
    unit = unit_of(verdict)
    return f"{title} is {bare(verdict.used, unit)} of {quantity(verdict.limit, unit)}{note}."
