"""Gather a report's failures into faults. One, such as too much SRAM, may break many limits and rules."""

from collections.abc import Iterator
from typing import NamedTuple

from budget.records.kinds import OVERFLOWS
from budget.records.limits import Failure, Verdict
from budget.records.report import Report
from budget.report.wording import broken_limit

SPEED, STACK = "instructions", "stack"
_NO_KIND = ""  # of a failure that an old report holds only as text


class Breach(NamedTuple):
    """One failure, with its verdict if it is that of a limit."""

    text: str  # as `Report.failures` has it
    cause: Failure
    verdict: Verdict | None = None

    @property
    def resource(self) -> str:
        """What there is too little of: "flash", "sram", SPEED or STACK. Empty for any other failure."""
        kind, verdict = self.cause.kind, self.verdict
        if kind == "stack-too-small" or (verdict and verdict.kind == "run" and verdict.name == STACK):
            return STACK
        if verdict:
            return verdict.memory or SPEED
        return (self.cause.memory or "sram") if kind in OVERFLOWS else ""

    @property
    def is_whole(self) -> bool:
        """Whether it is about a whole memory or region, and not about one component."""
        return not self.verdict or self.verdict.kind in ("total", "region")


class Fault(NamedTuple):
    """The failures that have one cause, the gravest first."""

    breaches: tuple[Breach, ...]

    @property
    def resource(self) -> str:
        """What there is too little of, as for a breach."""
        return self.breaches[0].resource

    @property
    def fixes(self) -> list[str]:
        """What its rules say to do."""
        own = (each.cause for each in self.breaches if each.resource == self.resource)
        return list(dict.fromkeys(cause.fix for cause in own if cause.fix))


def faults(report: Report) -> list[Fault]:
    """Return a report's faults, with what does not fit first."""
    found: dict[str, list[Breach]] = {}
    every = list(breaches(report))
    shortage = next((each.resource for each in every if each.resource), "")
    for breach in every:
        # A shortage stops a build, which is then no fault of its own.
        follows = shortage if breach.cause.kind == "build-failed" else ""
        found.setdefault(breach.resource or follows or breach.cause.fault, []).append(breach)
    gathered = (Fault(tuple(sorted(dict.fromkeys(each), key=_gravity))) for each in found.values())
    return sorted(gathered, key=lambda fault: not fault.resource)


def breaches(report: Report) -> Iterator[Breach]:
    """Yield one for each of a report's failures. Of some in an old report, only the text is known."""
    limits = [(cause, verdict) for verdict in report.limits or () if (cause := broken_limit(verdict))]
    known = [*limits, *((cause, None) for cause in report.causes or ())]
    for text in report.failures:
        own = (Breach(text, c, v) for c, v in known if text.startswith(c.fault) and text.endswith(c.fix))
        yield next(own, Breach(text, Failure(_NO_KIND, text)))


def _gravity(breach: Breach) -> tuple[bool, bool, bool, int]:
    """Return a key that puts an overflow before a limit, a size before its growth, and then the worst."""
    verdict = breach.verdict
    if not verdict:
        return not breach.resource, False, False, 0
    return False, True, verdict.growth, verdict.headroom or 0


def of_builds(report: Report) -> Iterator[tuple[str, Report]]:
    """Yield each build of a combined report by its name, with its verdicts. Any other report has no name."""
    if not report.builds:
        yield "", report
    keys = ("limits", "failures", "causes", "remedy", "unverified", "warnings")
    for build in report.builds or ():
        yield build.name, Report(total=build.total, **{key: getattr(build, key) for key in keys})
