"""The report that every workflow returns.

Its fields are the keys of report.json, which later releases must go on reading: add a field only with a
default, and never rename one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from budget.config.board import Bank
from budget.report.forecasting import CostRow, FitRow
from budget.report.shrinking import ShrinkRow
from budget.target import Target

if TYPE_CHECKING:
    from budget.arena.explain import ArenaPlan, Location
    from budget.emulate.result import Measurement
    from budget.footprint.advice import Advice
    from budget.footprint.forecast.build import Build
    from budget.footprint.limits import Verdict
    from budget.footprint.result import Part, RegionUse
    from budget.footprint.why import Explanation
    from budget.report.builds import BuildRow
    from budget.report.changes import Change
    from budget.report.layout import Layout

Source = Literal["map", "computed", "measured", "forecast", "declared"]


@dataclass(frozen=True, slots=True)
class Setup:
    """What the figures were made from, and for."""

    target: Target
    board: str | None = None
    core: str | None = None
    logging: bool = True
    optimize: str = "default"
    config: str | None = None
    map: str | None = None  # the file's name without its folder, so that a cached report stays true
    linker: str | None = None


@dataclass(frozen=True, slots=True)
class ArenaRow:
    head: int
    tail: int
    used: int
    minimum: int
    size: int  # what the generated header declares
    source: Source  # "declared" if any op's memory is the user's figure
    fixed: bool = False  # the size is the user's own, not the minimum with a margin
    phase: str = ""  # the moment that sets the minimum
    reason: str = ""
    resource_variables: int = 0
    declared: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    linked: int | None = None  # the size of the buffer that the map holds for it
    group: str | None = None  # whose arena this is, if it is shared: count it once for all its models


@dataclass(frozen=True, slots=True)
class ModelRow:
    name: str
    bytes: int
    ops: tuple[str, ...]
    arena: ArenaRow | None = None
    layout: Layout | None = None
    measurement: Measurement | None = None
    explanation: ArenaPlan | None = None
    location: Location | None = None  # of the address that was asked about


@dataclass(frozen=True, slots=True)
class Total:
    flash: int
    sram: int


@dataclass(frozen=True, slots=True)
class ComponentRow:
    name: str
    flash: int
    sram: int
    arena_share: int | None  # its bytes inside the arena; None where there is no model to compute them from
    source: Source
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True, slots=True)
class FileRow:
    path: str
    status: Literal["written", "current", "stale", "missing"]


@dataclass(frozen=True, slots=True)
class BoardRow:
    name: str
    title: str
    core: str | None
    clock: int | None
    flash: int
    sram: int
    banks: tuple[Bank, ...]
    source: str
    note: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    """A part that does not apply to a workflow is None."""

    setup: Setup | None = None
    models: tuple[ModelRow, ...] | None = None
    regions: tuple[RegionUse, ...] | None = None
    total: Total | None = None
    components: tuple[ComponentRow, ...] | None = None
    limits: tuple[Verdict, ...] | None = None
    files: tuple[FileRow, ...] | None = None
    boards: tuple[BoardRow, ...] | None = None
    shrink: ShrinkRow | None = None
    notes: tuple[str, ...] = ()  # guesses, and what could not be determined
    failures: tuple[str, ...] = ()  # each broken limit, and whatever else fails the gate
    change: Change | None = None  # against a baseline
    builds: tuple[BuildRow, ...] | None = None
    why: Explanation | None = None
    forecast: Build | None = None  # the TFLM build that the `forecast` figures assume
    advice: tuple[Advice, ...] | None = None
    fits: tuple[FitRow, ...] | None = None
    costs: tuple[CostRow, ...] | None = None

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def arena_size(self) -> int | None:
        """What the models' headers declare in all, a shared arena counted once. None if one is not known."""
        arenas = [(model.name, model.arena) for model in self.models or ()]
        if not arenas or not all(arena for _, arena in arenas):
            return None
        return sum({arena.group or name: arena.size for name, arena in arenas if arena}.values())
