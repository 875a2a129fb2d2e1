"""The firmware being judged, as one value: its models, their arenas, its link and what is forecast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from budget.config import Config
from budget.config.settings import Model
from budget.names import array_names
from budget.records.limits import Finding, Unverified
from budget.records.report import Fact, Report
from budget.runs.record import Run, counting_run, in_firmware, on_library

if TYPE_CHECKING:  # a firmware may have no model or no link, and should then not wait for their readers
    from budget.arena.result import Arena
    from budget.firmware.baking import BakedModel
    from budget.footprint.attribution import Attribution
    from budget.footprint.regions import RegionLayout, Span
    from budget.footprint.result import Footprint, LinkedArray
    from budget.forecast.projection import Addition
    from budget.forecast.table import ForecastTable
    from budget.linkmap.image import Image
    from budget.model.graph import Graph
    from budget.records.change import Change
    from budget.records.measurement import Measurement
    from budget.shrink.plan_safety import Overlapping
    from budget.tflm.prepare import Prepared


class LoadedModel(NamedTuple):
    """A model, as the firmware holds it."""

    settings: Model
    graph: Graph
    prepared: Prepared
    arena: Arena  # the figures of a shared one are the whole group's
    sizes: tuple[int, ...]  # what the generated header declares for each array of that arena
    overlapping: Overlapping | None = None
    baked: BakedModel | None = None

    @property
    def name(self) -> str:
        """The model's name in the settings, which is the namespace of its generated code."""
        return self.settings.name

    @property
    def data(self) -> bytes:
        """The bytes of its array in the firmware: its file, or a baked model's constants."""
        return self.baked.result.data if self.baked else self.graph.data

    @property
    def has_start_up(self) -> bool:
        """Whether start-up code can be generated for it: it shares no allocator."""
        return bool(self.baked) or self.settings.has_own_allocator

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

    def is_in(self, array: LinkedArray) -> bool:
        """Whether the ELF shows that the array has this model's bytes."""
        return array.content is not None and array.content[: len(self.data)] == self.data


class SizedArena(NamedTuple):
    """The arena of one model or of a group, or one part of such an arena."""

    owner: str  # the model or the group
    members: tuple[LoadedModel, ...]
    size: int  # what the generated header declares
    linked: LinkedArray | None = None
    on_heap: bool = False  # the link has TFLM, and shows that this arena is no static array
    adds_nothing: bool = False  # a run has seen it in PSRAM, or in a heap that the link reserves
    parts: tuple[SizedArena, ...] = ()  # if it is split. They, and not it, are then linked or on the heap
    part: str = ""  # which one it is of a split arena

    @property
    def name(self) -> str:
        """The arena's name in a report: "kws", or "kws.persistent" for a part."""
        return f"{self.owner}.{self.part}" if self.part else self.owner

    @property
    def settings(self) -> Model:
        """The settings of its first model, which hold the arena's for the whole group."""
        return self.members[0].settings

    @property
    def needs(self) -> Arena:
        """The arena's figures. Where the models replace each other, those of the one that uses most."""
        return max((model.arena for model in self.members), key=lambda arena: (arena.minimum, arena.used))

    @property
    def size_constant(self) -> str:
        """The name of the constant that gives its size in the generated header."""
        return f"{self.owner}::k{array_names(self.part).constant}Size"

    @property
    def group(self) -> str | None:
        """The arena's name if several models share it, or else None."""
        return self.name if len(self.members) > 1 else None


class Link(NamedTuple):
    """One linked firmware: what its map and its ELF hold, and who owns each byte."""

    image: Image
    footprint: Footprint
    spans: tuple[Span, ...]
    layout: RegionLayout
    arrays: Mapping[str, LinkedArray]  # of the listed models, as far as they were found
    registrations: set[str]  # as a forecast table names them: "CONV_2D", or "CONV_2D:INT8" for one type
    attribution: Attribution | None = None  # which finds the arrays again, once the models' sizes are known
    program: Path | None = None  # its ELF or its flash image, if there is one
    is_flash_image: bool = False

    @property
    def has_map(self) -> bool:
        """Whether a map was read, and not only the ELF."""
        return self.image.path != self.program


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
        """Whether the forecast adds anything to a component, or to that one part of it."""
        return any(each.component == component and part in (None, each.part) for each in self.additions)


class Comparison(NamedTuple):
    """A report, against its baseline if it has one."""

    new: Report
    old: Report | None = None
    change: Change | None = None


class Firmware(NamedTuple):
    """All that is known of the firmware being judged. Each step of loading returns a fuller copy."""

    config: Config
    arenas: tuple[SizedArena, ...] = ()
    link: Link | None = None
    forecast: Forecast | None = None
    comparison: Comparison | None = None  # None where growth is no concern of the command's
    runs: tuple[Run, ...] = ()
    judges_runs: bool = False  # the settings ask for a run, and this command holds the models to it
    tflm_absent: bool = False  # TFLM is knowingly left out of the link
    notes: tuple[Finding, ...] = ()  # what reading it had to say
    harmless: tuple[Fact, ...] = ()  # those contradictions of the settings that change no arena
    not_run: Unverified | None = None  # why no run was tried. It is worth saying only if nothing fails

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
        """Return the firmware with these in place of its `arrays`. Every one of those must be given."""
        new = {array.name: array for array in arrays}
        arenas = (
            new.get(a.name) or a._replace(parts=tuple(new[p.name] for p in a.parts)) for a in self.arenas
        )
        return self._replace(arenas=tuple(arenas))

    @property
    def models(self) -> list[LoadedModel]:
        """The loaded models, in the order of the settings."""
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

    def run_of(self, model: LoadedModel) -> Run | None:
        """Return the run that a model's figures come from: that on a library, or else the firmware's."""
        run = on_library(self.runs, model.name)
        if run is None and model.arena.is_measured:
            return counting_run(self.runs, model.name, known_minimum=0)
        return run

    def measurement_of(self, model: LoadedModel) -> Measurement | None:
        """Return the measurement that the rules hold a model to. A firmware's must show the whole stack."""
        run = self.run_of(model)
        if run is None or (run.source == "firmware" and (run.has_stand_ins or not run.inference)):
            return None
        return run.measurement

    @property
    def judged_runs(self) -> list[Run]:
        """Each run whose figures are held to the limits, with an empty one for each that is missing."""
        runs = {run.label: run for run in in_firmware(self.runs)}
        was_run = any(run.source == "firmware" for run in self.runs)
        if self.judges_runs:
            for model in self.models:
                # A run on a library has gone through Invoke, where the firmware's may not have.
                missing = Run("firmware" if was_run else "library", model.name)
                runs[model.name] = on_library(self.runs, model.name) or runs.get(model.name, missing)
        return list(runs.values()) or ([Run("firmware")] if was_run else [])

    def noting(self, notes: Iterable[Finding]) -> Firmware:
        """Return the firmware with these notes after those that it has."""
        return self._replace(notes=(*self.notes, *notes))
