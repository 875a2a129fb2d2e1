"""The totals of a firmware that is not linked yet, from the link of its baseline.

An arena that breaks its limit stops the build before the link. Without these, the remedy would mend the arena
alone, and the gate would then ask for a second one.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.config.settings import TOTAL, Limit
from budget.firmware.projection import with_forecast
from budget.firmware.state import Firmware
from budget.limits.judge import Usage, capacity, judge
from budget.limits.kinds import KINDS
from budget.records.limits import Verdict

Judged = Sequence[tuple[Limit, Verdict]]


def with_totals(firmware: Firmware, judged: Judged) -> tuple[Firmware, Judged]:
    """Return the firmware with a forecast to price its code by, and the verdicts with those on its totals.

    Both are returned as they are if there is a link or a forecast, or no baseline of this build to go by.
    """
    config, (_, old, change) = firmware.config, firmware.comparison or (None, None, None)
    if firmware.whole or not (old and old.need and old.setup and old.models and change and change.arenas):
        return firmware, judged
    growth = {"flash": sum(model.bytes.change for model in change.models), "sram": change.arenas.change}
    more = []
    for limit in config.limits_of("size", "growth"):
        if limit.name == TOTAL and limit.memory and not change.other_build:
            before, grown = getattr(old.need, limit.memory), growth[limit.memory]
            usage = Usage(before + grown, whole=capacity(limit.memory, config.board))
            usage = Usage(grown, whole=before) if limit.kind == "growth" else usage
            more.append((limit, judge(limit, KINDS[limit.kind], usage)))
    if not more:
        return firmware, judged
    as_linked = firmware._replace(config=replace(config, logging=old.setup.logging))
    return with_forecast(as_linked, None), (*judged, *more)
