"""Changes that would make a firmware smaller, each with what it saves."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Advice:
    """Its fields are keys of report.json."""

    kind: str  # for scripts: "unused-kernels"
    finding: str
    change: str
    flash: int | None = 0  # the bytes saved; None if neither the map nor a table shows them
    sram: int = 0
    source: str = "map"  # of those figures: "map", "forecast" or "computed"
    at_least: bool = False  # the figures leave out whatever could not be determined


def ranked(advice: Iterable[Advice]) -> tuple[Advice, ...]:
    """Largest saving first."""
    return tuple(sorted(advice, key=lambda item: -(item.flash or 0) - item.sram))
