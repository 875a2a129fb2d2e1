"""The kinds of limit, each with the function that finds the figure which it holds."""

from collections.abc import Callable

from budget.config.settings import TOTAL, Limit
from budget.firmware.state import Firmware
from budget.limits.growth import growth_usage
from budget.limits.judge import LimitKind, Usage
from budget.limits.region import region_usage
from budget.limits.run import RUN_KINDS
from budget.limits.size import size_usage
from budget.units import Percent

_SHOWN_BY_ELF = (TOTAL, "model", "arena")


def _unless_map_lacks(usage: Callable[[Firmware, Limit], Usage | None]) -> LimitKind:
    """Return a kind of limit that is not checked where it needs the map, and only the ELF was read."""

    def checked(firmware: Firmware, limit: Limit) -> Usage | None:
        if not firmware.link or firmware.link.has_map or limit.needs_run:
            return usage(firmware, limit)
        is_share = isinstance(limit.amount, Percent) and limit.kind == "size"  # of regions that are not known
        # Only a map shows a heap that fills what is left, and so hides growth.
        may_be_hidden = (limit.kind, limit.name, limit.memory) == ("growth", TOTAL, "sram")
        if limit.memory and limit.name in _SHOWN_BY_ELF and not (is_share or may_be_hidden):
            return usage(firmware, limit)
        return Usage(None, note="needs a map", cure="Give the map of this link too.")

    return LimitKind(checked)


KINDS = {
    "size": _unless_map_lacks(size_usage),
    "region": _unless_map_lacks(region_usage),
    "growth": _unless_map_lacks(growth_usage),
    **RUN_KINDS,
}
