"""Phrases that every format shares."""

import re
from collections.abc import Iterable, Sequence

from budget.errors import printable
from budget.records.limits import Failure, Share, Unverified, Verdict
from budget.records.remedy import Promise
from budget.records.report import BuildRow, Report
from budget.units import format_time

MEMORY_NAMES = {"flash": "Flash", "sram": "SRAM"}
STRUCTURE = "(structure)"  # the bytes of a model that are no layer's constants
_LONGEST_LIST = 102  # which leaves room for a label on a line of 120 columns
_LONGEST_NAME, _MOST_SHARES = 60, 5
_YAML_WORDS = ("true", "false", "on", "off", "yes", "no", "null")


def limit_title(verdict: Verdict) -> str:
    """Return what a report calls a limit: "kernels Flash", "region RAM growth" or "stack"."""
    growth = " growth" if verdict.growth else ""
    if verdict.kind == "run" or verdict.memory is None:
        return f"{verdict.name}{growth}"
    if verdict.kind == "region":
        return f"region {verdict.name}{growth}"
    return f"{verdict.name} {MEMORY_NAMES.get(verdict.memory, verdict.memory)}{growth}"


def part_title(part: str) -> str:
    """Return the name of a part of a split arena as prose spells it: "non-persistent"."""
    return part.replace("_", "-")


def unit_of(verdict: Verdict | Promise) -> str:
    """Return the unit of a verdict's figures: its own, "B" for a memory, or nothing for a plain count."""
    return verdict.unit or ("B" if verdict.memory else "")


def quantity(figure: int, unit: str) -> str:
    """Return a figure with commas, and with its unit if it has one: "1,024 B"."""
    return format_time(figure) if unit == "us" else f"{figure:,} {unit}".rstrip()


def bare(figure: int, unit: str) -> str:
    """Return a figure as `quantity` does, but without the unit, which the figure after it will have."""
    return quantity(figure, unit).partition(" ")[0]


def over_limit_message(subject: str, used: int, bound: str, allowed: int, unit: str = "B") -> str:
    """Return the sentence that says by how much `subject` is over `bound`, with both figures."""
    figures = f"{bare(used, unit)} of {quantity(allowed, unit)}"
    return f"{subject} is {quantity(used - allowed, unit)} over {bound}: {figures}."


def broken_limit(verdict: Verdict, what: str = "limit") -> Failure | None:
    """Return the failure, if the limit is broken: by how much, where it is set, and what takes the room."""
    if verdict.ok is not False or verdict.used is None or verdict.limit is None:
        return None
    bound, unit = f"its {what}{f' ({verdict.file}:{verdict.line})' if verdict.file else ''}", unit_of(verdict)
    fault = over_limit_message(limit_title(verdict), verdict.used, bound, verdict.limit, unit)
    return Failure(
        "limit", fault, largest=verdict.largest, unit=unit, symbols=verdict.symbols, grown=verdict.grown
    )


def warning_text(verdict: Verdict) -> str:
    """Return the text on a warning level that is passed. It is empty for one that is not."""
    passed = broken_limit(verdict, "warning level")
    return failure_text(passed) if passed else ""


def unchecked_limit(verdict: Verdict, fix: str = "", subject: str = "") -> Unverified | None:
    """Return the unverified item for a limit that was not checked, or None if it was."""
    fault = f"The limit on {limit_title(verdict)} was NOT CHECKED: {verdict.note}."
    return Unverified("limit-not-checked", fault, fix, subject=subject) if verdict.ok is None else None


def failure_text(failure: Failure) -> str:
    """Return a failure as a few short sentences: the fault, what is largest, what grew, and the fix."""
    symbols = ("Grew", failure.grown, "+") if failure.grown else ("Largest symbols", failure.symbols, "")
    lists = ("Largest", failure.largest, ""), symbols
    texts = (shares_text(title, shares, failure.unit, sign) for title, shares, sign in lists if shares)
    return " ".join(filter(None, (failure.fault, *texts, failure.fix)))


def shares_text(title: str, shares: Sequence[Share], unit: str, sign: str = "") -> str:
    """Return a sentence with the first few shares: "Largest: model 49,144 B, kernels 34,733 B."."""
    items = [
        f"{printable(s.name, _LONGEST_NAME)} {sign}{quantity(s.bytes, unit)}" for s in shares[:_MOST_SHARES]
    ]
    while items[1:] and len(f"{title}: {', '.join(items)}.") > _LONGEST_LIST:
        items.pop()
    return f"{title}: {', '.join(items)}."


def short_list(items: Sequence[str], width: int) -> str:
    """Return as many items as fit, and at least one, with the number of the rest: "a, b and 3 more"."""

    def first(count: int) -> str:
        rest = f" and {len(items) - count:,} more" if items[count:] else ""
        return f"{', '.join(items[:count])}{rest}"

    counts = range(min(len(items), width), 1, -1)
    return next((text for text in map(first, counts) if len(text) <= width), first(1))


def forecast_suffix(report: Report | BuildRow) -> str:
    """Return what must follow a total that stands apart from its components and their sources."""
    return " (forecast)" if any(row.source == "forecast" for row in report.components or ()) else ""


def accept_item(item: Unverified) -> str:
    """Return the item of `accept:` that lets just this doubt pass: "arena-on-heap: kws"."""
    if not item.subject:
        return item.kind
    is_plain = re.fullmatch(r"[A-Za-z_][\w.-]*", item.subject) and item.subject.lower() not in _YAML_WORDS
    quoted = item.subject.replace("'", "''")
    return f"{item.kind}: {item.subject}" if is_plain else f"{item.kind}: '{quoted}'"


def unverified_text(item: Unverified) -> str:
    """Return an unverified item as one text: the fault, the fix, and in brackets what accepts it."""
    return " ".join(filter(None, (item.fault, item.fix, f"[{accept_item(item)}]")))


def verdict_line(report: Report) -> str:
    """Return what a report with no failure comes to. Empty if it judged nothing."""
    limits, count = report.limits or (), len(report.doubts)
    met = f"{sum(verdict.ok is True for verdict in limits)} of {len(limits)} limits met"
    if skipped := sum(verdict.ok is None for verdict in limits):
        met += f", {skipped} NOT CHECKED"
    if report.builds:
        met = f"all {len(report.builds)} builds" if report.outcome == "passed" else "no build failed"
    elif not limits:
        met = "no limits are set, so nothing was held to a budget" if report.components else ""
    if report.outcome == "unverified":
        things = f"{count} thing{'s' if count > 1 else ''} could not be established" if count else ""
        return f"Unverified: {'; '.join(filter(None, (things, met)))}."
    accepted = f" {len(report.unverified)} accepted as unverified." if report.unverified else ""
    if limits or report.builds:
        return f"Within budget: {met}.{accepted}"
    return f"{met.capitalize()}.{accepted}" if met else accepted


def tightest(limits: Iterable[Verdict]) -> Verdict | None:
    """Return the limit of which the largest share is used."""
    checked = (verdict for verdict in limits if verdict.ok is not None)
    return max(checked, key=lambda v: (not v.ok, (v.used or 0) / (v.limit or 1)), default=None)
