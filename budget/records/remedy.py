"""The settings that would meet the broken limits, and what they would do to the firmware."""

from typing import Any

from msgspec import Struct

from budget.records.limits import Share
from budget.records.link import Memory


class Step(Struct, frozen=True):
    """One change that a remedy makes. Its figures are on top of the steps before it, so they add up."""

    kind: str  # for scripts: "shrink", "typed-kernels", "overlap", "bake" and so on
    title: str  # a few words: "shrink kws"
    flash: int = 0  # the change in bytes, which is negative for a saving
    sram: int = 0
    also: str = ""  # a whole sentence on what the build or the code has to change too, if anything


class Promise(Struct, frozen=True):
    """The figure of one broken limit, before and after a remedy. The first three fields are its verdict's."""

    name: str
    memory: Memory | None
    limit: int
    before: int
    after: int
    growth: bool = False
    unit: str = ""
    largest: tuple[Share, ...] = ()  # what would take the room, if the limit would still be broken

    @property
    def missing(self) -> int:
        """How far the figure would still be over the limit. It is 0 if the limit would be met."""
        return max(0, self.after - self.limit)


class Remedy(Struct, frozen=True):
    """The least intrusive settings that meet the broken limits, or else those that come closest."""

    is_enough: bool
    limits: tuple[Promise, ...]
    settings: dict[str, Any] = {}  # to merge into budget.yaml. Empty if no setting helps
    lines: tuple[str, ...] = ()  # the same, as lines of YAML
    steps: tuple[Step, ...] = ()  # the least intrusive first
    flash: int = 0  # the change in bytes that all the steps make, which is negative for a saving
    sram: int = 0
    # The change in an inference's instructions, as a share: 0.1 is a tenth more. None if it is not known.
    time: float | None = 0.0
