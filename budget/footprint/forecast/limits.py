"""Hold a forecast against a limit. It may lack the application, and without a table it lacks TFLM."""

from dataclasses import replace

from budget.config import Limit
from budget.config.settings import TFLM_COMPONENTS, TOTAL
from budget.footprint.limits import Usage, Verdict, capacity, judge
from budget.footprint.link_limits import Ledger

NO_TABLE = "no forecast table"

_SHARED_WITH_APPLICATION = (TOTAL, "libraries", "other")
_GROWN_BY_TFLM = (*TFLM_COMPONENTS, *_SHARED_WITH_APPLICATION)


def planned_verdict(ledger: Ledger, limit: Limit, *, has_map: bool) -> Verdict:
    """`ledger.tflm_absent` means that there is no table."""
    verdict = _verdict(ledger, limit, has_map)
    is_grown = verdict.kind == "region" or verdict.name in _GROWN_BY_TFLM
    if ledger.tflm_absent and is_grown and verdict.memory == "flash" and verdict.ok:
        # A part of a figure can break a limit, but cannot meet it.
        return replace(verdict, ok=None, headroom=None, note=NO_TABLE)
    if not has_map and not verdict.note and verdict.name in _SHARED_WITH_APPLICATION:
        return replace(verdict, note="without your application")
    return verdict


def _verdict(ledger: Ledger, limit: Limit, has_map: bool) -> Verdict:
    unmapped = Usage(None, note="needs a map")
    if limit.memory is None:
        return ledger.verdict(limit) if has_map else judge(limit, "flash", unmapped, None)
    room = capacity(limit.memory, ledger.board, ledger.footprint.regions)
    is_missing = limit.name != TOTAL and not ledger.footprint.component(limit.name)
    if is_missing and limit.name in _GROWN_BY_TFLM:
        return judge(
            limit, limit.memory, Usage(None, note=NO_TABLE) if ledger.tflm_absent else Usage(0), room
        )
    if is_missing and not has_map:
        return judge(limit, limit.memory, unmapped, room)
    return ledger.verdict(limit)
