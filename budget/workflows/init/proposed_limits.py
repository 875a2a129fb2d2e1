"""What each limit would be, if it were set today for one firmware alone."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from budget.config.rewrite import Keys
from budget.config.settings import Limit
from budget.firmware.state import Firmware
from budget.limits.judge import Usage, capacity, judge
from budget.limits.kinds import KINDS
from budget.records.limits import Verdict
from budget.report.wording import quantity, unit_of
from budget.units import Amount, Percent
from budget.workflows.init.headroom import DEFAULT_HEADROOM, read_headroom, with_headroom

_DIGITS = 3  # to which a count is rounded up


class Need(NamedTuple):
    """One limit of the file, and what it should become."""

    old: Amount
    new: int | None = None  # None if it has to stay
    today: str | None = None  # the figure that is held against it
    remark: str = ""  # why it stays, or why it is not that figure plus the headroom
    room: float = math.inf  # the memory that there is


def needs(firmware: Firmware, headroom: Amount) -> Iterator[tuple[Keys, Need]]:
    """Yield each limit that the file sets for this firmware, apart from those on growth."""
    for limit in firmware.config.enforced:
        if limit.file and limit.kind != "growth":
            yield limit.keys, _need(firmware, limit, headroom)


def _need(firmware: Firmware, limit: Limit, headroom: Amount) -> Need:
    old, kind = limit.amount, KINDS[limit.kind]
    usage = kind.usage(firmware, limit) or Usage(
        None, note="nothing was measured" if firmware.link else "needs a map"
    )
    verdict = judge(limit, kind, usage)
    unsure = usage.unsure if usage.gap else 0
    if verdict.ok is None or verdict.used is None or unsure == math.inf:
        return Need(old, remark=f"NOT CHECKED: {usage.gap or verdict.note}")
    # `generate` holds the models and their arenas to the same limits, and they may be newer than the link.
    unlinked = kind.usage(firmware._replace(link=None), limit)
    used, unit = max(verdict.used, (unlinked and unlinked.used) or 0), unit_of(verdict)
    today, room = quantity(used, unit), _room(firmware, verdict, usage)
    if isinstance(old, Percent) or old == used == 0:
        return Need(old, today=today)
    if used > room:
        return Need(old, today=today, remark=f"there are only {quantity(int(room), unit)}")
    remark = "as generated, which is more than is linked" if used > verdict.used else ""
    if unit == "B":
        new = with_headroom(used, headroom)
    else:
        if isinstance(headroom, int) and headroom:
            headroom = read_headroom(DEFAULT_HEADROOM)
            remark = f"plus {DEFAULT_HEADROOM}, as it is not in bytes"
        new = with_headroom(used, headroom, 10 ** max(len(str(used)) - _DIGITS, 0))
    if new < verdict.used + unsure:
        new, remark = verdict.used + int(unsure), f"any less could not be checked, as {usage.gap}"
    if new > room:
        new, remark = int(room), "that is all the memory there is"
    return Need(old, new, today, remark, room)


def _room(firmware: Firmware, verdict: Verdict, usage: Usage) -> float:
    """Return the memory that the figure can lie in.

    A component, unlike the total, may be in external memory.
    """
    link, memory = firmware.link, verdict.memory
    if verdict.kind in ("total", "region") or not memory:
        return usage.whole or math.inf
    external = (r for r in (link.footprint.regions if link else ()) if r.external and r.memory == memory)
    return sum(
        size or math.inf
        for size in (capacity(memory, firmware.config.board, link), *(r.length for r in external))
    )
