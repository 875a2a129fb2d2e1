"""Warning levels: limits that annotate a report, and do not fail it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from budget.firmware.state import Firmware
from budget.limits.judge import judge
from budget.limits.kinds import KINDS
from budget.records.limits import Verdict
from budget.report.wording import limit_title
from budget.units import share_of


def warnings(firmware: Firmware, verdicts: Sequence[Verdict]) -> Iterator[Verdict | str]:
    """Yield each level that is passed where no limit is broken, and a note on each that is not checked."""
    broken = {(v.name, v.memory) for v in verdicts if v.ok is False and not v.growth}
    for level in (limit for limit in firmware.config.limits if limit.only_warns):
        if usage := KINDS[level.kind].usage(firmware, level):
            verdict = judge(level, KINDS[level.kind], usage)
            if verdict.ok is None:
                yield f"The warning level on {limit_title(verdict)} was not checked: {verdict.note}."
            elif not verdict.ok and (verdict.name, verdict.memory) not in broken:
                yield verdict
    share = firmware.config.warn_share
    for verdict in verdicts:
        if share and verdict.ok is not False and verdict.used is not None and verdict.limit is not None:
            mark = share_of(share.amount, verdict.limit)
            if verdict.used > mark:
                yield replace(verdict, limit=mark, ok=False, headroom=mark - verdict.used)
