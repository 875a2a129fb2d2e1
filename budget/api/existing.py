"""The firmware that a plan adds to, and how much of the plan it already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from budget.api import linked_models
from budget.api.checking import attribute_link
from budget.api.models import SizedModel
from budget.config import Config
from budget.footprint.forecast.linked import linked_registrations, linked_routines
from budget.footprint.regions import Span
from budget.footprint.result import Buffer, Footprint
from budget.linkmap import Image, read_image
from budget.report import Report


@dataclass(frozen=True, slots=True)
class Existing:
    image: Image
    footprint: Footprint
    spans: Sequence[Span]
    registrations: set[str] | None  # None if it has no TFLM
    routines: set[int]
    with_array: frozenset[str]  # the models whose arrays it holds
    with_arena: frozenset[str]  # and those that it has an arena for
    about_models: Report


def read_existing(config: Config, models: Sequence[SizedModel], map_path: Path, elf: Path | None) -> Existing:
    image = read_image(map_path, elf)
    footprint, spans = attribute_link(image, models, config)
    arrays = {model.name: _array_of(model, footprint.models) for model in models}
    # An arena that is only guessed belongs to whatever model the firmware already runs.
    has_stranger = any(array not in arrays.values() for array in footprint.models)
    arenas = [a for a in footprint.arenas if not a.pointer_only and (a.model or not has_stranger)]
    named = {arena.model for arena in arenas}
    housed = [m for m in models if m.arena_name in named or (None in named and _may_use_guess(m, arrays))]
    own = replace(footprint, arenas=tuple(arenas), models=tuple(filter(None, arrays.values())))
    compared = linked_models.compare(housed, own, config, tflm_absent=True)
    return Existing(
        image,
        footprint,
        spans,
        linked_registrations(footprint) if footprint.has_tflm else None,
        linked_routines(image),
        frozenset(name for name, array in arrays.items() if array),
        frozenset(model.name for model in housed),
        compared,
    )


def _array_of(model: SizedModel, arrays: Sequence[Buffer]) -> Buffer | None:
    fitting = (array for array in arrays if array.is_of_size(len(model.graph.data)))
    return next((array for array in fitting if array.model in (model.name, None)), None)


def _may_use_guess(model: SizedModel, arrays: dict[str, Buffer | None]) -> bool:
    return arrays[model.name] is not None or len(arrays) == 1
