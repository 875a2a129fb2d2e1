"""Phrases that every format shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from budget.errors import printable
from budget.units import format_bytes

if TYPE_CHECKING:
    from budget.footprint.limits import Share, Verdict
    from budget.report.builds import BuildRow
    from budget.report.data import Report

MEMORY_NAMES = {"flash": "Flash", "sram": "SRAM"}


def limit_title(verdict: Verdict) -> str:
    growth = " growth" if verdict.growth else ""
    if verdict.kind == "run" or verdict.memory is None:
        return verdict.name
    if verdict.kind == "region":
        return f"region {verdict.name}{growth}"
    return f"{verdict.name} {MEMORY_NAMES.get(verdict.memory, verdict.memory)}{growth}"


def unit_of(verdict: Verdict) -> Callable[[int], str]:
    """How to write the figures of this limit."""
    return format_bytes if verdict.memory else "{:,}".format


def basis(report: Report | BuildRow) -> str:
    """What must follow a total that stands apart from its components and their sources."""
    return " (forecast)" if any(row.source == "forecast" for row in report.components or ()) else ""


def format_change(size: int) -> str:
    return f"+{format_bytes(size)}" if size > 0 else format_bytes(size)


def broken_limits(verdicts: Sequence[Verdict]) -> list[str]:
    """For each limit that is broken: by how much, where it is set, and what takes the room."""
    return [
        over(
            limit_title(verdict),
            verdict.used,
            f"its limit{f' ({verdict.file}:{verdict.line})' if verdict.file else ''}",
            verdict.limit,
            verdict.largest,
            unit_of(verdict),
        )
        for verdict in verdicts
        if verdict.ok is False and verdict.used is not None and verdict.limit is not None
    ]


def over(
    subject: str,
    used: int,
    bound: str,
    allowed: int,
    largest: Sequence[Share] = (),
    unit: Callable[[int], str] = format_bytes,
) -> str:
    text = f"{subject} is {unit(used - allowed)} over {bound}: {used:,} of {unit(allowed)}."
    shares = ", ".join(f"{printable(share.name, 80)} {unit(share.bytes)}" for share in largest)
    return f"{text} Largest: {shares}." if shares else text
