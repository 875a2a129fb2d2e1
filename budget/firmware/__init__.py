"""The firmware being judged, as one value: its models, their arenas, its link and what is forecast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from budget.config import Config
from budget.config.settings import Model
from budget.names import array_names
from budget.records.limits import Finding
from budget.records.report import Fact, Report

if TYPE_CHECKING:  # a firmware may have no model or no link, and should then not wait for their readers
    from budget.arena.result import Arena
    from budget.footprint.regions import RegionLayout, Span
    from budget.footprint.result import Footprint, LinkedArray
    from budget.forecast.projection import Addition
    from budget.forecast.table import ForecastTable
    from budget.linkmap.image import Image
    from budget.model.graph import Graph
    from budget.records.change import Change
    from budget.records.measurement import Measurement
    from budget.records.models import ModelRow
    from budget.tflm.prepare import Prepared


class Overlapping(NamedTuple):
    """The live tensors that a model's offline plan lays over each other."""

    unsafe: tuple[str, ...]  # each in words
    unknown: tuple[str, ...]
    routines: tuple[str, ...]  # of the kernels' library, on which the safe ones rely
    has_known_sources: bool  # the user's tree is at hand, and holds the kernels that were traced


class LoadedModel(NamedTuple):
    """A model, as the firmware holds it."""

    settings: Model
    graph: Graph
    prepared: Prepared
    arena: Arena  # the figures of a shared one are the whole group's
    row: ModelRow
    measurement: Measurement | None = None
    overlapping: Overlapping | None = None

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def has_start_up(self) -> bool:
        """Whether start-up code can be generated for it: it shares no allocator."""
        group = self.settings.arena_group
        return not ((group and not group.one_at_a_time) or self.settings.separate_variables)

    @property
    def has_exact_plan(self) -> bool:
        """Whether the size and the lifetime of each of its buffers is known for certain."""
        arena = self.arena
        return (
            bool(arena.buffers)
            and not (arena.declared or arena.unchecked or arena.at_most)
            # TFLM takes no planner with two arenas, and a model from elsewhere may be replaced.
            and not (arena.parts or self.settings.reserve_ops or not self.settings.linked)
            and self.prepared.runtime.is_exact
        )

    @property
    def plan_was_compared(self) -> bool:
        """Whether a run has compared its nodes' outputs with and without its offline plan."""
        inference = self.measurement.inference if self.measurement else None
        return inference is not None and inference.spoiled is not None

    def is_in(self, array: LinkedArray) -> bool:
        """Whether the ELF shows that the array has this model's bytes."""
        return array.content is not None and array.content[: len(self.graph.data)] == self.graph.data


class SizedArena(NamedTuple):
    """The arena of one model or of a group, or one part of such an arena."""

    name: str
    members: tuple[LoadedModel, ...]
    size: int  # what the generated header declares
    linked: LinkedArray | None = None
    on_heap: bool = False  # the link has TFLM, and shows that this arena is no static array
    parts: tuple[SizedArena, ...] = ()  # if it is split. They, and not it, are then linked or on the heap

    @property
    def settings(self) -> Model:
        return self.members[0].settings

    @property
    def needs(self) -> Arena:
        """Where the models replace each other, that of the one that uses most."""
        return max((model.arena for model in self.members), key=lambda arena: (arena.minimum, arena.used))

    @property
    def size_constant(self) -> str:
        """As the generated header names it."""
        owner, _, part = self.name.partition(".")
        return f"{owner}::k{array_names(part).constant}Size"

    @property
    def group(self) -> str | None:
        """Its name, if several models share it."""
        return self.name if len(self.members) > 1 else None


class Link(NamedTuple):
    image: Image
    footprint: Footprint
    spans: tuple[Span, ...]
    layout: RegionLayout
    arrays: Mapping[str, LinkedArray]  # of the listed models, as far as they were found
    registrations: set[str]  # as a forecast table names them: "CONV_2D", or "CONV_2D:INT8" for one type


class Forecast(NamedTuple):
    """What TFLM, the models and their arenas would add to the link, or to nothing."""

    config: Config  # with the core that was guessed, if none is set
    table: ForecastTable | None  # None if there is none, or no code is added
    own_table: ForecastTable | None
    wanted: set[str]  # the registrations that are added
    additions: tuple[Addition, ...]
    footprint: Footprint  # with them
    spans: tuple[Span, ...]
    gap: str  # why some code is not in the figures, if it is not

    def adds(self, component: str, part: str | None = None) -> bool:
        return any(each.component == component and part in (None, each.part) for each in self.additions)


class Comparison(NamedTuple):
    """A report, against its baseline if it has one."""

    new: Report
    old: Report | None = None
    change: Change | None = None


class Firmware(NamedTuple):
    config: Config
    arenas: tuple[SizedArena, ...] = ()
    link: Link | None = None
    forecast: Forecast | None = None
    comparison: Comparison | None = None  # None where growth is no concern of the command's
    is_run: bool = False  # the models were run, as far as the settings ask for it and TFLM is at hand
    tflm_absent: bool = False  # TFLM is knowingly left out of the link
    notes: tuple[Finding, ...] = ()  # what reading it had to say
    ran: Report | None = None  # what a run of its own TFLM showed
    harmless: tuple[Fact, ...] = ()  # those contradictions of the settings that change no arena

    @property
    def members(self) -> list[tuple[SizedArena, LoadedModel]]:
        """Each model with its arena, in the order of the settings."""
        by_name = {model.name: (arena, model) for arena in self.arenas for model in arena.members}
        return [by_name[model.name] for model in self.config.models if model.name in by_name]

    @property
    def arrays(self) -> list[SizedArena]:
        """Each array that TFLM is given."""
        return [part for arena in self.arenas for part in arena.parts or (arena,)]

    def with_arrays(self, arrays: Iterable[SizedArena]) -> Firmware:
        new = {array.name: array for array in arrays}
        arenas = (
            new.get(a.name) or a._replace(parts=tuple(new[p.name] for p in a.parts)) for a in self.arenas
        )
        return self._replace(arenas=tuple(arenas))

    @property
    def models(self) -> list[LoadedModel]:
        return [model for _, model in self.members]

    @property
    def whole(self) -> Link | Forecast | None:
        """The link with whatever is forecast. None if there are only models."""
        return self.forecast or self.link

    @property
    def lacks_tflm(self) -> bool:
        """Whether the footprint is known to leave TFLM's code out."""
        return bool(self.forecast.gap and not self.forecast.table) if self.forecast else self.tflm_absent

    @property
    def hides_types(self) -> bool:
        """Whether a kernel may be registered for one type only, which then only Invoke can show."""
        link = self.link
        is_hidden = link and (link.footprint.hides_registrations or link.image.discards is False)
        return bool(is_hidden) and self.config.target.kernel_set.has_variants

    def noting(self, notes: Iterable[Finding]) -> Firmware:
        return self._replace(notes=(*self.notes, *notes))
