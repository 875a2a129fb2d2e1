"""Decide which doubts fail a check."""

from collections.abc import Iterator, Sequence

from budget.firmware.state import Firmware
from budget.records.kinds import KINDS
from budget.records.limits import Failure, Unverified
from budget.report.wording import accept_item

_NEVER_FAILS = "no-baseline"  # so that a local build needs none


def failures_of_doubts(
    firmware: Firmware, doubts: Sequence[Unverified], *, is_partial: bool
) -> Iterator[Failure]:
    """Yield a failure for each kind of doubt about what the user asked for, and one for the rest if `strict`.

    Accepted doubts never fail. With `is_partial`, the user has set aside all that they asked for but growth.
    """
    unaccepted = [doubt for doubt in doubts if not (doubt.accepted or doubt.kind == _NEVER_FAILS)]
    asked = [doubt for doubt in unaccepted if _is_asked_for(doubt, firmware, is_partial=is_partial)]
    for kind in dict.fromkeys(doubt.kind for doubt in asked):
        fix = _how_to_pass([doubt for doubt in asked if doubt.kind == kind])
        yield Failure(kind, "something that you asked for could not be checked.", fix)
    others = [doubt for doubt in unaccepted if doubt not in asked]
    if others and firmware.config.strict:
        yield Failure("strict", "something is unverified, and 'strict' is on.", _how_to_pass(others))


def _is_asked_for(doubt: Unverified, firmware: Firmware, *, is_partial: bool) -> bool:
    """Whether the user counts on this command to settle the doubt."""
    kind = KINDS[doubt.kind]
    if not kind.is_asked_for:
        return False
    limits = (each for each in firmware.config.enforced if kind.is_of_limit and each.key == doubt.subject)
    limit = next(limits, None)
    if limit is None:
        return not is_partial
    # The limits of budget.yaml are there for the gate too, which has the link that this command lacks.
    if limit.file and not (firmware.link or limit.needs_run):
        return False
    return limit.kind == "growth" or not is_partial


def _how_to_pass(doubts: Sequence[Unverified]) -> str:
    items = ", ".join(dict.fromkeys(map(accept_item, doubts)))
    return f"Establish it as its line says, or add it to 'accept: [{items}]'."
