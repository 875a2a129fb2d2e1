"""The totals of a firmware that is not linked yet, from the link of its baseline.

An arena that breaks its limit stops the build before the link. Without these, the remedy would mend the arena
alone, and the gate would then ask for a second one.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.advice.advise import code_of
from budget.advice.code import registering
from budget.config.settings import TOTAL, Limit
from budget.firmware.projection import with_forecast
from budget.firmware.state import Firmware
from budget.forecast.table import Size, op_of, total
from budget.limits.judge import Usage, capacity, judge
from budget.limits.kinds import KINDS
from budget.records.limits import Verdict
from budget.records.models import ModelRow

Judged = Sequence[tuple[Limit, Verdict]]


def with_totals(firmware: Firmware, judged: Judged) -> tuple[Firmware, Judged]:
    """Return the firmware with a forecast to price its code by, and the verdicts with those on its totals.

    Both are returned as they are if there is a link or a forecast, or no baseline of this build to go by.
    """
    config, (_, old, change) = firmware.config, firmware.comparison or (None, None, None)
    if firmware.whole or not (old and old.need and old.setup and old.models and change and change.arenas):
        return firmware, judged
    totals = [limit for limit in config.limits_of("size", "growth") if limit.name == TOTAL and limit.memory]
    if change.other_build or not totals:
        return firmware, judged
    firmware = with_forecast(firmware._replace(config=replace(config, logging=old.setup.logging)), None)
    arrays = Size(sum(model.bytes.change for model in change.models), change.arenas.change)
    growth, more = arrays.plus(_new_kernels(firmware, old.models)), []
    for limit in totals:
        assert limit.memory
        before, grown = getattr(old.need, limit.memory), getattr(growth, limit.memory)
        usage = Usage(before + grown, whole=capacity(limit.memory, config.board))
        usage = Usage(grown, whole=before) if limit.kind == "growth" else usage
        more.append((limit, judge(limit, KINDS[limit.kind], usage)))
    return firmware, (*judged, *more)


def _new_kernels(firmware: Firmware, old: Sequence[ModelRow]) -> Size:
    """Return how TFLM's code grows from the ops of the old models to today's.

    A report has no types for its ops, so one that has gone counts as its int8 kernel, if there is one.
    """
    state = code_of(firmware)
    if not (state and state.table) or any(model.baked for model in old):
        return Size()
    now = {op_of(name): name for name in state.registrations}
    typed = state.table.registrations if firmware.config.allows_typed_kernels else ()
    ops = {op for model in old for op in (*model.ops, *model.reserved_ops)}
    before = {now.get(op) or (f"{op}:INT8" if f"{op}:INT8" in typed else op) for op in ops}
    return total(registering(state, before, state.registrations))
