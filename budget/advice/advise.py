"""Gather the advice on a firmware."""

from collections.abc import Iterator, Sequence

from budget.advice import code, data
from budget.advice.link import advise_link
from budget.config import Config
from budget.config.settings import DEFAULT_MARGIN
from budget.firmware.state import Firmware, Forecast, Link, LoadedModel, SizedArena
from budget.footprint.result import Footprint
from budget.forecast.shipped import likely_cores, logging_pair, own_table
from budget.records.forecast import Advice
from budget.target import REFERENCE, round_up
from budget.units import share_of


def advise(firmware: Firmware) -> tuple[Advice, ...]:
    """Return the advice on a link or a forecast, largest saving first."""
    return tuple(sorted(_advice(firmware), key=lambda item: -(item.flash or 0) - item.sram))


def _advice(firmware: Firmware) -> Iterator[Advice]:
    link, forecast = firmware.link, firmware.forecast
    has_tflm = bool(link and link.footprint.has_tflm)
    if link:
        running = [m for m in firmware.models if not (forecast and forecast.adds("model", m.name))]
        # The kernels that the firmware has to spare may be just those that a new model needs.
        yield from _on_link(firmware, link, [] if has_tflm and running != firmware.models else running)
    if forecast and not has_tflm:
        if link and link.image.discards is False:
            yield from code.no_garbage_collection(None, is_assumed=True)
        yield from _on_forecast(forecast, firmware.models)
    if forecast:
        yield from _planned_arenas(firmware.arrays)
    if firmware.arenas:
        from budget.advice.models import shrinking

        yield from shrinking(firmware)


def _on_link(firmware: Firmware, link: Link, models: Sequence[LoadedModel]) -> Iterator[Advice]:
    """Yield the advice on a link. `models` are those that the link runs, as far as they are known."""
    footprint, forecast, names = link.footprint, firmware.forecast, {model.name for model in models}
    config = forecast.config if forecast else firmware.config
    # A model that we were not told of may need every kernel and every byte of the arena.
    knows_all = bool(models) and len(footprint.models) <= sum(model.settings.linked for model in models)
    yield from data.model_arrays(
        footprint.models, has_flash=any(r.memory == "flash" for r in footprint.regions)
    )
    yield from data.stored_arenas(footprint.arenas)
    yield from code.demangler(footprint)
    arenas = [arena for arena in firmware.arrays if any(model.name in names for model in arena.members)]
    yield from _linked_arenas(footprint, arenas, knows_all)
    own = forecast.own_table if forecast else own_table(config.table)
    if footprint.has_interpreter:
        best = (
            _best([model for model in models if not model.baked], config, footprint.kernels)
            if knows_all and not all(model.baked for model in models)
            else None
        )
        yield from advise_link(
            link.image, footprint, best, [config.core.name] if config.core else likely_cores(footprint), own
        )


def _on_forecast(forecast: Forecast, models: Sequence[LoadedModel]) -> Iterator[Advice]:
    config, table = forecast.config, forecast.table
    if table is None:
        return
    best = None if config.allows_typed_kernels else _best(models, config, config.target.kernels)
    state = code.Code(forecast.wanted, best, table)
    yield from code.general_registrations(state, "Set 'specialise: on', and compile with -DCMSIS_NN.")
    if table.build.logging and (pair := logging_pair(table)):
        loud, quiet = (code.cost(each, state.smallest) for each in pair)
        yield from code.error_strings(loud.minus(quiet), "forecast", with_c_library=True)


def _planned_arenas(arenas: Sequence[SizedArena]) -> Iterator[Advice]:
    for arena in arenas:
        what = "fixed size" if arena.settings.size is not None else "margin"
        change = f"Replace its {what} with 'margin: {DEFAULT_MARGIN}'."
        if not (arena.linked or _is_for_later(arena)):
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
        if users and not any(map(_is_for_later, users)):
            change = (
                f"Size it with {' + '.join(arena.size_constant for arena in users)} from "
                f"'budget generate', with 'margin: {DEFAULT_MARGIN}'."
            )
            yield from data.oversized_arena(
                f"The arena '{array.symbol}'", array.size, sum(map(_need, users)), change
            )


def _is_for_later(arena: SizedArena) -> bool:
    """Whether its spare bytes may be meant for a model that is yet to come."""
    return any(model.settings.reserve_ops or not model.settings.linked for model in arena.members)


def _need(arena: SizedArena) -> int:
    return round_up(arena.needs.minimum + share_of(DEFAULT_MARGIN, arena.needs.minimum))


def _best(models: Sequence[LoadedModel], config: Config, kernels: str | None) -> dict[str, str]:
    from budget.advice.models import smallest_registrations

    return smallest_registrations(models, config, kernels or REFERENCE.name)
