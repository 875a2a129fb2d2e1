"""A failure in the three parts that every format shows in this order: what broke, why, and what to do."""

from collections.abc import Iterator, Sequence

from budget.records.report import Report
from budget.report.blocks import Facts, Lines
from budget.report.faults import Fault, faults, of_builds
from budget.report.sections.causes import causes
from budget.report.sections.remedy import MAKE_ROOM, remedy_blocks
from budget.report.wording import limit_title, short_list

ALSO = " Also, "  # starts each further sentence of an entry. A format of short lines breaks it there

_MOST_LIMITS = 3  # of one fault that get a sentence each


def broke(report: Report) -> Iterator[Lines]:
    """Yield an entry for each fault. Among several, one ends in the number of its fix: "[1]"."""
    entries = []
    for name, build in of_builds(report):
        found = faults(build)
        marks = _marks(found)
        for fault in found:
            own = "".join(f" {marks[fix]}" for fix in fault.fixes if marks[fix])
            entries.append(f"{_prefix(name)}{_entry(fault)}{own}")
    if entries:
        yield Lines(entries, "FAILED", "bad", "What broke")


def why(report: Report) -> Iterator[Facts]:
    """Yield the causes, the most telling first: the change since the baseline, or else the largest owners."""
    facts = [
        (f"{_prefix(name)}{label}", text)
        for name, build in of_builds(report)
        for label, text in causes(build, faults(build))
    ]
    if facts:
        yield Facts("Why", facts)


def cure(report: Report) -> Iterator[Lines]:
    """Yield what to do: the remedy for what does not fit, and the fix for each other fault."""
    title = "What to do"
    for name, build in of_builds(report):
        prefix = _prefix(name)
        for block in _cure(build):
            yield block._replace(lines=[prefix + block.lines[0], *block.lines[1:]], title=title)
            title = prefix = ""


def _cure(report: Report) -> Iterator[Lines]:
    found = faults(report)
    remedy = list(remedy_blocks(report)) if any(fault.resource for fault in found) else []
    yield from remedy
    fixes = [f"{mark} {fix}".strip() for fix, mark in _marks(found).items()]
    if not remedy and any(fault.breaches[0].verdict for fault in found):
        fixes.append(MAKE_ROOM)
    if fixes:
        yield Lines(fixes)


def _prefix(build: str) -> str:
    return f"{build}: " if build else ""


def _marks(found: Sequence[Fault]) -> dict[str, str]:
    """Return each fix with the mark that ties it to its faults. A single fault needs none."""
    fixes = dict.fromkeys(fix for fault in found for fix in fault.fixes)
    return {fix: f"[{number}]" if found[1:] else "" for number, fix in enumerate(fixes, 1)}


def _entry(fault: Fault) -> str:
    limits = [each for each in fault.breaches if each.verdict]
    named = limits[_MOST_LIMITS - 1 :] if limits[_MOST_LIMITS:] else []
    sentences = dict.fromkeys(each.cause.fault for each in fault.breaches if each not in named)
    titles = [limit_title(each.verdict) for each in named if each.verdict]
    rest = [f"these are over their limits: {short_list(titles, width=75)}."] if titles else []
    return ALSO.join((*sentences, *rest))
