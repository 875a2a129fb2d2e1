"""Gather the advice on a firmware."""

from collections.abc import Iterator, Sequence
from functools import partial

from budget.advice import code, data
from budget.advice.link import advise_link, linked_code
from budget.config import Config
from budget.config.settings import DEFAULT_MARGIN
from budget.firmware.state import Firmware, Link, LoadedModel, SizedArena
from budget.footprint.result import Footprint
from budget.forecast.shipped import likely_cores, logging_pair, own_table
from budget.forecast.table import ForecastTable
from budget.names import TRAP_PREFIX
from budget.records.forecast import Advice
from budget.target import REFERENCE, round_up
from budget.units import share_of


def advise(firmware: Firmware, *, in_build: bool = False) -> tuple[Advice, ...]:
    """Return the advice on a link or a forecast, largest saving first. `in_build` is as for `baking`."""
    return tuple(sorted(_advice(firmware, in_build), key=lambda item: -(item.flash or 0) - item.sram))


def code_of(firmware: Firmware) -> code.Code | None:
    """Return the code of the interpreter and the kernels, linked or forecast. None if there is none."""
    link, forecast = firmware.link, firmware.forecast
    if link and link.footprint.has_interpreter:
        footprint, config = link.footprint, forecast.config if forecast else firmware.config
        interpreted = [model for model in _running(firmware) if not model.baked]
        is_known = interpreted and _knows_all(footprint, _running(firmware))
        best = _best(interpreted, config, footprint.kernels) if is_known else None
        return linked_code(
            link,
            best,
            *_table_choices(firmware, footprint),
            partial(_trapped, link, interpreted),
        )
    if not (forecast and forecast.table) or (link and link.footprint.has_tflm):
        return None
    config, table = forecast.config, forecast.table
    best = None if config.allows_typed_kernels else _best(firmware.models, config, config.target.kernels)
    pair = logging_pair(table) if table.build.logging else None
    return code.Code(forecast.wanted, best, table, code.Logging(pair) if pair else None)


def _trapped(link: Link, models: Sequence[LoadedModel], table: ForecastTable) -> int:
    """Return the Flash of the table's routines that 'specialise: shapes' has taken out of the link."""
    if not (models and link.image.mentions(f"{TRAP_PREFIX}arm_")):
        return 0
    from budget.forecast.routines import spared_flash  # with the op table

    return spared_flash([model.prepared for model in models], table).total()


def _advice(firmware: Firmware, in_build: bool) -> Iterator[Advice]:
    link, forecast, state = firmware.link, firmware.forecast, code_of(firmware)
    if link:
        yield from _on_link(firmware, link, state)
    if forecast and not (link and link.footprint.has_tflm):
        if link and link.image.discards is False:
            yield from code.no_garbage_collection(None, is_assumed=True)
        if state:
            yield from code.general_registrations(state, "Set 'specialise: on', and compile with -DCMSIS_NN.")
            yield from code.error_strings(state)
    if forecast:
        yield from _planned_arenas(firmware.arrays)
    if firmware.arenas:
        from budget.advice.baking import baking
        from budget.advice.models import shrinking

        yield from shrinking(firmware)
        yield from baking(firmware, state, in_build=in_build)


def _running(firmware: Firmware) -> list[LoadedModel]:
    """Return the models that the link runs, as far as they are known."""
    link, forecast = firmware.link, firmware.forecast
    running = [m for m in firmware.models if not (forecast and forecast.adds("model", m.name))]
    # The kernels that the firmware has to spare may be just those that a new model needs.
    return [] if link and link.footprint.has_tflm and running != firmware.models else running


def _knows_all(footprint: Footprint, models: Sequence[LoadedModel]) -> bool:
    """Whether these are all of the link's models. Another may need every kernel, and the whole arena."""
    return bool(models) and len(footprint.models) <= sum(model.settings.linked for model in models)


def _table_choices(firmware: Firmware, footprint: Footprint) -> tuple[list[str], ForecastTable | None]:
    """Return the cores that a link may be for, and the user's own table."""
    forecast = firmware.forecast
    config = forecast.config if forecast else firmware.config
    cores = [config.core.name] if config.core else likely_cores(footprint)
    return cores, forecast.own_table if forecast else own_table(config.table)


def _on_link(firmware: Firmware, link: Link, state: code.Code | None) -> Iterator[Advice]:
    footprint, models = link.footprint, _running(firmware)
    yield from data.model_arrays(
        footprint.models, has_flash=any(r.memory == "flash" for r in footprint.regions)
    )
    yield from data.stored_arenas(footprint.arenas)
    yield from code.demangler(footprint)
    names = {model.name for model in models}
    arenas = [arena for arena in firmware.arrays if any(model.name in names for model in arena.members)]
    yield from _linked_arenas(footprint, arenas, _knows_all(footprint, models))
    if state and footprint.has_interpreter:
        yield from advise_link(link.image, footprint, state, *_table_choices(firmware, footprint))


def _planned_arenas(arenas: Sequence[SizedArena]) -> Iterator[Advice]:
    for arena in arenas:
        what = "fixed size" if arena.settings.size is not None else "margin"
        change = f"Replace its {what} with 'margin: {DEFAULT_MARGIN}'."
        if not (arena.linked or is_for_later(arena)):
            yield from data.oversized_arena(f"The arena of {arena.name}", arena.size, _need(arena), change)


def _linked_arenas(footprint: Footprint, arenas: Sequence[SizedArena], knows_all: bool) -> Iterator[Advice]:
    arrays = [array for array in footprint.arenas if not array.pointer_only]
    without_array = [arena for arena in arenas if all(array.model != arena.name for array in arrays)]
    unowned = [array for array in arrays if array.model is None]
    for array in arrays:
        if knows_all and unowned == [array]:
            users = without_array
        else:
            users = [arena for arena in arenas if arena.name == array.model]
        if users and not any(map(is_for_later, users)):
            change = (
                f"Size it with {' + '.join(arena.size_constant for arena in users)} from "
                f"'budget generate', with 'margin: {DEFAULT_MARGIN}'."
            )
            yield from data.oversized_arena(
                f"The arena '{array.symbol}'", array.size, sum(map(_need, users)), change
            )


def is_for_later(arena: SizedArena) -> bool:
    """Whether its spare bytes may be meant for a model that is yet to come."""
    return any(model.settings.reserve_ops or not model.settings.linked for model in arena.members)


def _need(arena: SizedArena) -> int:
    return round_up(arena.needs.minimum + share_of(DEFAULT_MARGIN, arena.needs.minimum))


def _best(models: Sequence[LoadedModel], config: Config, kernels: str | None) -> dict[str, str]:
    from budget.advice.models import smallest_registrations

    return smallest_registrations(models, config, kernels or REFERENCE.name)
