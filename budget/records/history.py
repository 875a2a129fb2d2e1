"""How a firmware's figures went from one stored report to the next."""

from typing import Literal

from msgspec import Struct

from budget.records.change import ModelChange
from budget.records.limits import Failure, Unverified
from budget.records.link import Source


class Reading(Struct, frozen=True):
    """One figure of one report."""

    bytes: int  # or the figure in its own unit, where that is another
    change: int | None = None  # None where the report before it has no such figure
    limit: int | None = None
    headroom: int | None = None  # as that limit was judged at the time


class Move(Struct, frozen=True):
    """The change in what a component needs."""

    name: str
    flash: int
    sram: int


class HistoryRow(Struct, frozen=True):
    """One report of a history.

    It is compared with the last before it that has the same `board`, `variant` and `source`.
    """

    label: str
    board: str | None
    source: Source  # "map" for a link or a build that stopped, "forecast", or "computed" for models alone
    outcome: Literal["failed", "unverified", "passed"]
    flash: Reading | None = None  # what the firmware needs, as is `sram`
    sram: Reading | None = None
    arena: Reading | None = None  # what the models' headers declare, or else what the link holds
    against: str | None = None  # the label of the report that it is compared with
    components: tuple[Move, ...] = ()  # those that changed, by the size of the change
    models: tuple[ModelChange, ...] = ()  # those that changed, each with the few layers that changed most
    failures: tuple[str, ...] = ()
    variant: str | None = None
    causes: tuple[Failure, ...] = ()  # what each of `failures` was worded from, if the report says
    doubts: tuple[Unverified, ...] = ()  # what is unverified, and not accepted
    instructions: Reading | None = None  # these three are of the model that takes most, after a run
    time: Reading | None = None  # in microseconds
    stack: Reading | None = None

    @property
    def build(self) -> str:
        """The name of its board and variant together."""
        return build_name(self.board, self.variant)


def build_name(board: str | None, variant: str | None) -> str:
    """Return what tells one kind of build from the others: "stm32f411 (debug)". Empty if nothing does."""
    return f"{board} ({variant})" if board and variant else board or variant or ""
