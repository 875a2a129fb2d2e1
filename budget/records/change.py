"""What grew, appeared and went between two reports."""

from typing import Literal

from msgspec import Struct

from budget.records.layers import node_name
from budget.records.models import TensorRow

Status = Literal["added", "removed", "changed", "same"]


class Figure(Struct, frozen=True):
    """A size in bytes or another figure, before and after. What is not there has 0."""

    old: int
    new: int
    change: int

    @classmethod
    def of(cls, old: int, new: int) -> "Figure":
        """Return the figure that goes from `old` to `new`, with its change worked out."""
        return cls(old, new, new - old)


class SizeChange(Struct, frozen=True):
    """The change in the Flash and SRAM of the total, a component, or a part of one."""

    name: str
    status: Status
    flash: Figure
    sram: Figure
    parts: tuple["SizeChange", ...] = ()  # those that changed, by the size of the change
    arena_share: Figure | None = None  # None where either report does not know it
    needed: "SizeChange | None" = None  # without what only fills a region, where the component has any

    def need(self, memory: str) -> Figure:
        """Return the change in "flash" or "sram", without what only fills a region."""
        figure: Figure = getattr(self.needed or self, memory)
        return figure


class SymbolChange(Struct, frozen=True):
    """The change in the Flash and SRAM of one symbol of one file."""

    symbol: str
    object: str
    component: str  # where it is now, or else where it was
    part: str
    status: Status
    flash: Figure
    sram: Figure


class RegionChange(Struct, frozen=True):
    """The change in how much of one memory region is used, and how much is needed."""

    name: str
    status: Status
    used: Figure
    needed: Figure | None = None

    @property
    def need(self) -> Figure:
        """The change in what is needed of the region, or else in what is used."""
        return self.needed or self.used


class ArenaChange(Struct, frozen=True):
    """The change in each figure of a model's arena."""

    head: Figure
    tail: Figure
    minimum: Figure
    size: Figure
    persistent: Figure | None = None  # the size of each part, if either arena is split
    non_persistent: Figure | None = None


class TensorChange(Struct, frozen=True):
    """An input or output that differs between two versions of a model. A side that lacks it has None."""

    role: Literal["input", "output"]
    index: int
    old: TensorRow | None
    new: TensorRow | None


class LayerChange(Struct, frozen=True):
    """The change in one layer. It has its number in the new model, or in the old one if it was removed."""

    subgraph: int
    node: int
    op: str
    status: Status
    flash: Figure
    live: Figure | None = None  # None where either report does not know it, as is `instructions`
    instructions: Figure | None = None
    name: str = ""
    shapes: str = ""  # as `LayerRow.shapes`
    old_shapes: str = ""  # only if they were others
    old_node: int | None = None  # only if it had another number
    peak: bool = False  # in the new model

    @property
    def title(self) -> str:
        """Its number and its op: "3 CONV_2D"."""
        return node_name(self.subgraph, self.node, self.op)


class ModelChange(Struct, frozen=True):
    """The change in one model's size, ops, arena, inputs, outputs, layers and inference."""

    name: str
    status: Status
    bytes: Figure
    added_ops: tuple[str, ...]
    removed_ops: tuple[str, ...]
    arena: ArenaChange | None = None
    tensors: tuple[TensorChange, ...] | None = None  # those that changed. None if either report lacks them
    layers: tuple[LayerChange, ...] | None = None  # likewise, by the size of the change
    instructions: Figure | None = None  # these three are None unless both reports have them from a run
    time: Figure | None = None  # in microseconds, at the slower end of the estimate
    stack: Figure | None = None


class Change(Struct, frozen=True):
    """The change from a baseline to a report.

    The components' changes sum to the total's, and so do the symbols'.
    """

    baseline: str
    total: SizeChange | None = None  # None unless both sides are links
    regions: tuple[RegionChange, ...] = ()
    components: tuple[SizeChange, ...] = ()
    symbols: tuple[SymbolChange, ...] = ()  # those that changed, by the size of the change
    models: tuple[ModelChange, ...] = ()  # empty unless both sides know their models
    arenas: Figure | None = None  # the sizes of all their arenas, a shared one counted once
    needed: SizeChange | None = None  # as `total`, for what the firmware needs
    unlike: tuple[str, ...] = ()  # the memories in which the two reports count different things
    other_build: str | None = None  # what the baseline is of, if that is another board or variant

    @property
    def need(self) -> SizeChange | None:
        """The change in what the firmware needs, or else in the linker's total."""
        return self.needed or self.total
