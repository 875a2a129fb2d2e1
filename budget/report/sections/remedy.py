"""The remedy for broken limits, as blocks: the lines to paste and what they do, or what is still missing."""

from collections.abc import Iterator

from budget.records.remedy import Promise, Remedy
from budget.records.report import Report
from budget.report.blocks import Lines
from budget.report.sections.change import signed
from budget.report.wording import MEMORY_NAMES, bare, limit_title, quantity, shares_text, short_list, unit_of

MAKE_ROOM = "Make what is over smaller, or give it more room."

_MOST_MISSING = 3


def remedy_blocks(report: Report) -> Iterator[Lines]:
    """Yield the remedy, if it has anything to say. The block of YAML follows the line that introduces it."""
    remedy = report.remedy
    if not remedy or not (remedy.steps or any(promise.missing for promise in remedy.limits)):
        return
    file = (report.setup and report.setup.config) or "budget.yaml"
    if not remedy.is_enough:
        yield Lines(list(_missing(remedy, report)))
    if remedy.lines:
        purpose = "To meet the limits" if remedy.is_enough else "To come closest"
        yield Lines([f"{purpose}, merge these lines into {file}:"])
        yield Lines(remedy.lines, verbatim=True)
    if remedy.steps:
        yield Lines(list(_effects(remedy, report)))


def _missing(remedy: Remedy, report: Report) -> Iterator[str]:
    """Yield by how much the limits stay broken, and where those bytes are: for each memory, the worst."""
    worst: dict[str | None, Promise] = {}
    for promise in sorted((each for each in remedy.limits if each.missing), key=lambda each: -each.missing):
        worst.setdefault(promise.memory, promise)
    yield f"No settings {'are enough' if remedy.steps else 'help'}. {MAKE_ROOM}"
    if not remedy.steps:  # the failure has said how much is missing, and where
        return
    for promise in list(worst.values())[:_MOST_MISSING]:
        unit = unit_of(promise)
        figures = f"{quantity(promise.missing, unit)} over: {_after(promise)}"
        yield f"At best, {_title(promise, report)} is still {figures}."
        if promise.largest:
            yield shares_text("That leaves", promise.largest, unit)


def _effects(remedy: Remedy, report: Report) -> Iterator[str]:
    yield from dict.fromkeys(step.also for step in remedy.steps if step.also)
    steps = short_list([step.title for step in remedy.steps], width=170)
    sizes = (
        f"{name} {signed(size, 'B') if (size := getattr(remedy, key)) else 'unchanged'}"
        for key, name in MEMORY_NAMES.items()
    )
    yield f"Effect: {', '.join(sizes)}, time {_time(remedy.time)}."
    yield f"Steps: {steps}."
    if met := [f"{_title(each, report)} {_after(each)}" for each in remedy.limits if not each.missing]:
        yield f"Then met: {short_list(met, width=105)}."
    knows_totals = report.total or report.change or any(each.name == "total" for each in remedy.limits)
    if report.models and not knows_totals:
        yield "There is no link yet, so the next build may find that the totals need more."


def _time(share: float | None) -> str:
    if share is None:
        return "not known"
    return f"{share:+.1%}" if round(share, 3) else "unchanged"


def _after(promise: Promise) -> str:
    unit = unit_of(promise)
    return f"{bare(promise.after, unit)} of {quantity(promise.limit, unit)}"


def _title(promise: Promise, report: Report) -> str:
    """Return the title of its limit. A memory that overflows has none, and goes by its name."""
    key = promise.name, promise.memory, promise.growth
    for verdict in report.limits or ():
        if (verdict.name, verdict.memory, verdict.growth) == key:
            return limit_title(verdict)
    if any(region.name == promise.name for region in report.regions or ()):
        return f"region {promise.name}"
    return f"{promise.name} {MEMORY_NAMES.get(promise.memory or '', '')}".rstrip()
