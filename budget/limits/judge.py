"""Hold one figure against one limit."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from budget.config.board import Board
from budget.config.settings import TOTAL, Limit
from budget.errors import BudgetError, printable
from budget.firmware.state import Firmware, Link
from budget.records.limits import Failure, Share, Unverified, Verdict
from budget.records.link import Memory
from budget.units import Percent

LARGEST = 5  # contributors named when a limit is broken


class Usage(NamedTuple):
    """The figure that a limit is held against."""

    used: int | None  # None if it is not known; `note` then says why
    shares: Iterable[Share] = ()  # looked at only if the limit is broken
    note: str = ""  # what the figure leaves out
    whole: int | None = None  # what a percentage is of
    memory: Memory | None = None  # where the limit does not name it
    name: str = ""  # the map's spelling of the limit's name
    unit: str = ""  # where the kind of limit has several
    gap: str = ""  # why the figure is only a part, which can break a limit but cannot meet it
    unsure: float = math.inf  # the most that the gap can hold
    cure: str = ""  # how to get the figure, if the limit cannot be checked
    why: Failure | Unverified | None = None  # what to say in place of the usual item, if it cannot be checked


class LimitKind(NamedTuple):
    """One kind of limit: how its figure is found in a firmware, and in which unit."""

    usage: Callable[[Firmware, Limit], Usage | None]  # None where the limit is no concern of the command's
    unit: str = ""  # as a verdict's
    is_run: bool = False  # only a run can show the figure


def judge(limit: Limit, kind: LimitKind, usage: Usage) -> Verdict:
    """Hold a figure to a limit. The verdict's `ok` is None if too little is known to tell."""
    allowed, note = ceiling(limit, usage.whole), usage.note
    headroom = None if allowed is None or usage.used is None else allowed - usage.used
    if usage.gap and headroom is not None and 0 <= headroom < usage.unsure:
        headroom, note = None, usage.gap
    ok = None if headroom is None else headroom >= 0
    return Verdict(
        name=usage.name or limit.name,
        memory=limit.memory or usage.memory,
        limit=allowed,
        used=usage.used,
        ok=ok,
        headroom=headroom,
        kind=_verdict_kind(limit, kind),
        note=note or ("a percentage needs a board" if allowed is None else ""),
        largest=largest(usage.shares) if ok is False else (),
        file=limit.file.as_posix() if limit.file else None,
        line=limit.line,
        growth=limit.kind == "growth",
        unit=usage.unit or kind.unit,
    )


def _verdict_kind(limit: Limit, kind: LimitKind) -> str:
    if kind.is_run or limit.needs_run:
        return "run"
    if not limit.memory:
        return "region"
    return "total" if limit.name == TOTAL else "component"


def ceiling(limit: Limit, whole: int | None) -> int | None:
    """Return the limit in bytes, given the size of the memory that a percentage refers to."""
    if isinstance(limit.amount, Percent):
        return None if whole is None else limit.amount.of(whole)
    return limit.amount


def capacity(memory: Memory, board: Board | None, link: Link | None = None) -> int | None:
    """Return what a percentage is of: the chip's own memory that the link can use, or else the board's."""
    sizes = link.layout.room[memory] if link else None, board.capacity(memory) if board else None
    return min(filter(None, sizes), default=None)


def largest(shares: Iterable[Share]) -> tuple[Share, ...]:
    """Return the few largest shares, the largest first. Empty ones are left out."""
    ranked = sorted((share for share in shares if share.bytes), key=lambda share: -share.bytes)
    return tuple(ranked[:LARGEST])


def limit_error(limit: Limit, fault: str, fix: str) -> BudgetError:
    """Return an error that names the key and the line of a limit, for the caller to raise."""
    section = "growth" if limit.kind == "growth" else "warn" if limit.only_warns else "limits"
    key = ".".join((section, *limit.keys))
    line = f"line {limit.line}: " if limit.line else ""
    return BudgetError(fault, file=limit.file, place=line + printable(key), fix=fix)


def sized(limit: Limit, usage: Usage) -> Usage:
    """Return a link's usage as it is. Raises if the limit is a percentage of a memory of unknown size."""
    if ceiling(limit, usage.whole) is None:
        fault = f"the limit is {limit.amount} of a memory whose size neither the map nor a board gives"
        raise limit_error(limit, fault, "Name the board, or give the limit in bytes.")
    return usage
