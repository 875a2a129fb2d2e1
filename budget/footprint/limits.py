"""Hold figures against limits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from budget.config import Board, Limit, Memory
from budget.config.settings import TOTAL
from budget.errors import BudgetError, printable, suggest
from budget.footprint.result import RegionUse
from budget.units import Percent

LARGEST = 5  # contributors named when a limit is broken


@dataclass(frozen=True, slots=True)
class Share:
    """One of the things that make up a figure."""

    name: str
    bytes: int


@dataclass(frozen=True, slots=True)
class Usage:
    """The figure that a limit is held against."""

    used: int | None  # None if it is not known; `note` then says why
    shares: tuple[Share, ...] = ()
    note: str = ""  # what the figure leaves out


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    memory: Memory | None  # None for a limit on instructions
    limit: int | None  # None for a percentage of a memory whose size is not known
    used: int | None
    ok: bool | None  # None: not checked
    headroom: int | None = None  # negative when over
    kind: Literal["total", "component", "region", "run"] = "component"
    note: str = ""
    largest: tuple[Share, ...] = ()  # only when over
    file: str | None = None  # where the limit is set; None for a flag
    line: int | None = None
    growth: bool = False  # `used` and `limit` are changes against a baseline


def ceiling(limit: Limit, capacity: int | None) -> int | None:
    """The limit in bytes, given the size of the memory that a percentage refers to."""
    if isinstance(limit.amount, Percent):
        return limit.amount.of(capacity) if capacity else None
    return limit.amount


def capacity(memory: Memory, board: Board | None, regions: Sequence[RegionUse] = ()) -> int | None:
    """How much of this memory there is: the board's, or else what the map's regions add up to."""
    if board and board.capacity(memory):
        return board.capacity(memory)
    lengths = [region.length for region in regions if region.memory == memory]
    return None if None in lengths else sum(filter(None, lengths)) or None


def judge(limit: Limit, memory: Memory, usage: Usage, capacity: int | None) -> Verdict:
    allowed = ceiling(limit, capacity)
    headroom = None if allowed is None or usage.used is None else allowed - usage.used
    ok = None if headroom is None else headroom >= 0
    return Verdict(
        name=limit.name,
        memory=memory,
        limit=allowed,
        used=usage.used,
        ok=ok,
        headroom=headroom,
        kind="region" if limit.memory is None else "total" if limit.name == TOTAL else "component",
        note=usage.note or ("a percentage needs a board" if allowed is None else ""),
        largest=largest(usage.shares) if ok is False else (),
        file=limit.file.as_posix() if limit.file else None,
        line=limit.line,
    )


def largest(shares: Iterable[Share]) -> tuple[Share, ...]:
    ranked = sorted((share for share in shares if share.bytes), key=lambda share: -share.bytes)
    return tuple(ranked[:LARGEST])


def find_region(limit: Limit, regions: Sequence[RegionUse], section: str = "limits") -> RegionUse:
    """The region that a limit names: exactly if there is one, else in any letter case."""
    by_name = {name: region for region in regions for name in (region.name, *region.aliases)}
    folded = {name.casefold(): region for name, region in by_name.items()}
    if region := by_name.get(limit.name) or folded.get(limit.name.casefold()):
        return region
    raise limit_error(
        limit,
        f"the map has no memory region '{printable(limit.name)}'",
        suggest(limit.name, by_name) or "Name the board, whose banks then stand in for regions.",
        section,
    )


def limit_error(limit: Limit, fault: str, fix: str, section: str = "limits") -> BudgetError:
    key = f"{section}.{limit.name}.{limit.memory}" if limit.memory else f"{section}.regions.{limit.name}"
    line = f"line {limit.line}: " if limit.line else ""
    return BudgetError(fault, file=limit.file, place=line + printable(key), fix=fix)
