"""The advice in the reports of `check` and `plan`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from budget.api.accounts import one_per_arena
from budget.config import Config
from budget.config.settings import DEFAULT_MARGIN
from budget.errors import BudgetError
from budget.footprint.advice import Advice, code, data
from budget.footprint.forecast.shipped import logging_pair
from budget.footprint.forecast.table import Table, registration_name

if TYPE_CHECKING:
    from budget.api.models import SizedModel
    from budget.footprint.result import Footprint
    from budget.linkmap import Image


def advise_on_link(
    image: Image, footprint: Footprint, models: Sequence[SizedModel], config: Config, own: Table | None
) -> Iterator[Advice]:
    """`models` are those that the link runs, as far as they are known."""
    from budget.footprint.forecast.linked import likely_cores

    # A model that we were not told of may need every kernel and every byte of the arena.
    knows_all = bool(models) and len(footprint.models) <= len(models)
    yield from data.model_arrays(footprint.models, has_flash=footprint.flash > 0)
    yield from _linked_arenas(footprint, models, knows_all)
    if footprint.has_tflm:
        from budget.footprint.advice.link import advise_link

        best = _best(models, config, footprint.kernels == "cmsis-nn") if knows_all else None
        cores = [config.core.name] if config.core else likely_cores(footprint)
        yield from advise_link(image, footprint, best, cores, own)


def advise_on_plan(
    models: Sequence[SizedModel], wanted: set[str], config: Config, table: Table
) -> Iterator[Advice]:
    """For a firmware whose TFLM is all forecast. `wanted` is the registrations that it would have."""
    best = None if config.specialise else _best(models, config, config.target.kernels == "cmsis-nn")
    state = code.Code(wanted, best, table)
    yield from code.general_registrations(state, "Set 'specialise: on', and compile with -DCMSIS_NN.")
    if table.build.logging and (pair := logging_pair(table)):
        loud, quiet = (code.cost(each, state.smallest) for each in pair)
        yield from code.error_strings(loud.minus(quiet), "forecast", with_c_library=True)


def advise_on_sizes(models: Sequence[SizedModel]) -> Iterator[Advice]:
    """For arenas that are not linked yet."""
    for model in one_per_arena(models):
        what = "fixed size" if model.settings.size is not None else "margin"
        change = f"Replace its {what} with 'margin: {DEFAULT_MARGIN}'."
        yield from data.oversized_arena(f"The arena of {model.arena_name}", model.size, _need(model), change)


def _linked_arenas(footprint: Footprint, models: Sequence[SizedModel], knows_all: bool) -> Iterator[Advice]:
    models = one_per_arena(models)
    arrays = [arena for arena in footprint.arenas if not arena.pointer_only]
    homeless = [model for model in models if all(arena.model != model.arena_name for arena in arrays)]
    unowned = [arena for arena in arrays if arena.model is None]
    for arena in arrays:
        users = [model for model in models if model.arena_name == arena.model]
        if knows_all and unowned == [arena]:
            users = homeless
        if users:
            change = (
                f"Size it with {' + '.join(f'{model.arena_name}::kArenaSize' for model in users)} from "
                f"'budget generate', with 'margin: {DEFAULT_MARGIN}'."
            )
            need = sum(map(_need, users))
            yield from data.oversized_arena(f"The arena '{arena.symbol}'", arena.size, need, change)


def _need(model: SizedModel) -> int:
    return replace(model, settings=replace(model.settings, size=None, margin=DEFAULT_MARGIN)).size


def _best(models: Sequence[SizedModel], config: Config, has_cmsis_nn: bool) -> dict[str, str]:
    """Each op's smallest safe registration, if all the models share one resolver."""
    from budget.tflm import registrations

    graphs = [model.graph for model in models]
    general = {op: op for graph in graphs for op in graph.ops}
    if not has_cmsis_nn:
        return general
    try:
        entries = registrations(graphs, replace(config.target, kernels="cmsis-nn"), config.ops)
    except BudgetError:
        return general  # the settings are for other kernels than the link's, which fails the check already
    return {entry.op: registration_name(entry.op, entry.specialised) for entry in entries}
