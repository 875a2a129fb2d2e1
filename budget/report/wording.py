"""Phrases that every format shares."""

from budget.errors import printable
from budget.records.limits import Failure, Verdict
from budget.records.report import BuildRow, Report
from budget.units import format_bytes

MEMORY_NAMES = {"flash": "Flash", "sram": "SRAM"}


def limit_title(verdict: Verdict) -> str:
    growth = " growth" if verdict.growth else ""
    if verdict.kind == "run" or verdict.memory is None:
        return verdict.name
    if verdict.kind == "region":
        return f"region {verdict.name}{growth}"
    return f"{verdict.name} {MEMORY_NAMES.get(verdict.memory, verdict.memory)}{growth}"


def unit_of(verdict: Verdict) -> str:
    return verdict.unit or ("B" if verdict.memory else "")


def quantity(figure: int, unit: str) -> str:
    return f"{figure:,} {unit}".rstrip()


def over_limit_message(subject: str, used: int, bound: str, allowed: int, unit: str = "B") -> str:
    return (
        f"{subject} is {quantity(used - allowed, unit)} over {bound}: {used:,} of {quantity(allowed, unit)}."
    )


def broken_limit(verdict: Verdict) -> Failure | None:
    """The failure, if the limit is broken: by how much, where it is set, and what takes the room."""
    if verdict.ok is not False or verdict.used is None or verdict.limit is None:
        return None
    bound, unit = f"its limit{f' ({verdict.file}:{verdict.line})' if verdict.file else ''}", unit_of(verdict)
    fault = over_limit_message(limit_title(verdict), verdict.used, bound, verdict.limit, unit)
    return Failure("limit", fault, largest=verdict.largest, unit=unit)


def failure_text(failure: Failure) -> str:
    shares = ", ".join(f"{printable(s.name, 80)} {quantity(s.bytes, failure.unit)}" for s in failure.largest)
    return " ".join(filter(None, (failure.fault, shares and f"Largest: {shares}.", failure.fix)))


def forecast_suffix(report: Report | BuildRow) -> str:
    """What must follow a total that stands apart from its components and their sources."""
    return " (forecast)" if any(row.source == "forecast" for row in report.components or ()) else ""


def format_change(size: int) -> str:
    return f"+{format_bytes(size)}" if size > 0 else format_bytes(size)


def node_name(subgraph: int, node: int, op: str) -> str:
    return f"{subgraph}:{node} {op}" if subgraph else f"{node} {op}"
