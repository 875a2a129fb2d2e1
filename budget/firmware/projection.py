"""Add to a firmware what it does not hold yet: TFLM by a forecast table, the models and their arenas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import reserved_ops
from budget.cores import CORES
from budget.errors import BudgetError
from budget.firmware.state import Firmware, Forecast, Link, LoadedModel, SizedArena
from budget.footprint.regions import Span
from budget.footprint.result import SHARED, Footprint, LinkedArray
from budget.forecast import projection, routines, shipped
from budget.forecast.linked import linked_registrations, linked_routines, unlike_link
from budget.forecast.projection import FORECAST, Addition
from budget.forecast.shipped import likely_cores
from budget.forecast.table import ForecastTable, Size, op_of, registration_name
from budget.linkmap.image import Piece, Section
from budget.records.limits import Finding, Unverified
from budget.records.link import Total
from budget.tflm.resolver import choose_registrations

HOW_TO_LINK = "For the real figures, link TFLM and run 'budget check'."
NO_TABLE = "no forecast table"
_GUESSED = "The core was guessed to be {} from the map's C library."
_NOTHING = Footprint(linker="", flash=0, sram=0, regions=(), components=(), needed=Total(0, 0))


def with_forecast(firmware: Firmware, own: ForecastTable | None, how_to_link: str = HOW_TO_LINK) -> Firmware:
    """Return the firmware with its forecast, by the `own` table if any. `how_to_link` ends its note."""
    config, link = firmware.config, firmware.link
    before = link.footprint if link else _NOTHING
    guesses = [] if config.core or own else likely_cores(before)[:1]
    if guesses:
        config = replace(config, core=CORES[guesses[0]])
    table = shipped.table_for(config, own)
    held = _held_arrays(firmware)
    missing = [model for model in firmware.models if model.settings.linked and model.name not in held]
    arenas = _with_own_arrays(firmware, held, before)
    resolvers, wanted = _new_registrations(firmware, missing, before, table, is_own=table is own)

    additions: list[Addition] = []
    if table and not all(model.baked for model in firmware.models):
        additions += _tflm_code(firmware, config, table, wanted, is_own=table is own)
        additions += projection.application_code(resolvers, table)
    baked = [model for model in firmware.models if model.baked and model.name not in before.baked]
    additions += (*baked_code(baked, link), *_arrays(missing, arenas))
    additions = as_placed([each for each in additions if any(each.size)], firmware)

    footprint = projection.with_additions(before, additions)
    adds_code = bool(resolvers or wanted)
    forecast = Forecast(
        config=config,
        table=table if adds_code else None,
        own_table=own,
        wanted=wanted,
        additions=tuple(additions),
        footprint=footprint,
        spans=(*link.spans, *_spans(footprint, additions)) if link else (),
        gap=_gap(table, wanted - config.ops.keys()) if adds_code else "",
    )
    notes = [*_notes(forecast, how_to_link, link)]
    if baked:
        notes.append(f"A baked model's code is counted as it was linked for its self-check. {how_to_link}")
    notes += (Unverified("forecast-differs", _GUESSED.format(c), "Name it with --core.") for c in guesses)
    return firmware.with_arrays(arenas)._replace(forecast=forecast, tflm_absent=True).noting(notes)


def _held_arrays(firmware: Firmware) -> dict[str, LinkedArray]:
    """Return the link's array of each model that it holds already."""
    found = firmware.link.arrays if firmware.link else {}
    sizes = {model.name: len(model.data) for model in firmware.models}
    return {name: array for name, array in found.items() if name in sizes and array.is_of_size(sizes[name])}


def _with_own_arrays(
    firmware: Firmware, held: Mapping[str, LinkedArray], before: Footprint
) -> list[SizedArena]:
    """Return the arenas, each linked only if that array is its own.

    A guessed one is for the link's own model.
    """
    has_stranger = any(array not in held.values() for array in before.models)
    arenas = []
    for arena in firmware.arrays:
        is_running = all(model.name in held or not model.settings.linked for model in arena.members)
        may_guess = not has_stranger and (len(firmware.models) == 1 or is_running)
        is_own = arena.linked and (arena.linked.model or may_guess)
        arenas.append(arena._replace(linked=arena.linked if is_own else None, on_heap=False))
    return arenas


def _new_registrations(
    firmware: Firmware,
    missing: Sequence[LoadedModel],
    before: Footprint,
    table: ForecastTable | None,
    *,
    is_own: bool,
) -> tuple[list[set[str]], set[str]]:
    """Return the registrations of each resolver that is added, and all those that are wanted.

    A model that the firmware runs already has its resolver, though that may lack an op.
    """
    joining = {model.name for model in (missing if before.has_interpreter else firmware.models)}
    resolvers, wanted = [], set[str]()
    for owner, members in firmware.config.owners("resolver").items():
        if all(model.bake for model in members):
            continue
        names = _registrations(owner, firmware, table, is_own=is_own)
        if all(model.name in joining for model in members if not model.bake):
            resolvers.append(names)
            wanted |= names
        else:
            wanted |= {name for name in names if op_of(name) not in before.ops}
    return resolvers, wanted


def _tflm_code(
    firmware: Firmware, config: Config, table: ForecastTable, wanted: set[str], *, is_own: bool
) -> Iterable[Addition]:
    """Return the code that these registrations add to what is linked."""
    link = firmware.link
    linked = linked_registrations(link.footprint) if link and link.footprint.has_interpreter else None
    additions = list(projection.tflm_code(table, wanted, linked, linked_routines(link.image) if link else ()))
    if config.specialise != "shapes" or linked is not None or is_own:
        return additions
    spared = routines.spared_flash([model.prepared for model in firmware.models], table)
    return routines.without(additions, spared)


def baked_code(models: Sequence[LoadedModel], link: Link | None) -> Iterator[Addition]:
    """Yield the tables and the code of baked models. A function of the library counts once."""
    counted = link.image.symbols() if link else set()
    for model in models:
        assert model.baked
        baked = model.baked.result
        shared = sum(code.size for code in baked.code if code.name in counted)
        counted |= {code.name for code in baked.code}
        yield Addition("model", model.name, Size(baked.tables))
        yield Addition("kernels", SHARED, Size(baked.flash - len(baked.data) - baked.tables - shared))


def as_placed(additions: list[Addition], firmware: Firmware) -> list[Addition]:
    """Return the additions as the board would place them.

    On a board that runs from RAM, code and constants take SRAM as well, unless they have a section.
    """
    board, link = firmware.config.board, firmware.link
    if not (board and board.runs_from_ram) or (link and not _has_code_in_ram(link)):
        return additions
    return [a if a.is_elsewhere else a._replace(size=a.size.plus(Size(0, a.size.flash))) for a in additions]


def _has_code_in_ram(link: Link) -> bool:
    return any(s.memory == "sram" and s.section and s.section.writable is False for s in link.spans)


def _arrays(models: Sequence[LoadedModel], arenas: Sequence[SizedArena]) -> Iterator[Addition]:
    for model in models:
        yield Addition("model", model.name, Size(len(model.data)), bool(model.settings.model_section))
    for arena in (arena for arena in arenas if not arena.linked):
        yield Addition("arena", arena.name, Size(0, arena.size), bool(arena.settings.arena_section))


def _gap(table: ForecastTable | None, wanted: set[str]) -> str:
    if table is None:
        return NO_TABLE
    unpriced = ", ".join(sorted(wanted.difference(table.registrations)))
    return f"no forecast for {unpriced}" if unpriced else ""


def _registrations(owner: str, firmware: Firmware, table: ForecastTable | None, *, is_own: bool) -> set[str]:
    """Return the table's name for each registration of one resolver."""
    config, names = firmware.config, set()
    settings = [model for model in config.owners("resolver")[owner] if not model.bake]
    owned, reserved = {model.name for model in settings}, reserved_ops(settings)
    members = [m.prepared for m in firmware.models if m.name in owned]
    for entry in choose_registrations(members, config.allows_typed_kernels, reserved):
        name = registration_name(entry.op, entry.specialised)
        if table and is_own and entry.op not in table.registrations and entry.op not in config.ops:
            raise BudgetError(
                f"the TFLM that it describes has no {entry.op}, which {owner} uses",
                file=shipped.own_source(config),
                fix="Update TFLM and calibrate again, or rewrite the model without that op.",
            )
        names.add(name if table and name in table.registrations else entry.op)
    return names


def _spans(footprint: Footprint, additions: Sequence[Addition]) -> Iterator[Span]:
    """Yield the additions as contents of their regions, for naming what fills one."""
    for region in projection.main_regions(footprint.regions):
        placed = (addition for addition in additions if not addition.is_elsewhere)
        pieces = tuple(Piece(0, getattr(a.size, region.memory), symbol=a.component) for a in placed)
        section = Section(FORECAST, address=0, size=0, load_address=None, writable=None, pieces=pieces)
        yield Span(section, start=0, end=0, memory=region.memory, region=region.name)


def _notes(forecast: Forecast, how_to_link: str, link: Link | None) -> Iterator[Finding]:
    config, table = forecast.config, forecast.table
    if table:
        yield f"The forecast assumes {table.build}. {how_to_link}"
        differences = [*shipped.caveats(config, table, is_own=table is forecast.own_table)]
        if link:
            differences += unlike_link(link.image, table)
        yield from (Unverified("forecast-differs", text, shipped.HOW_TO_CALIBRATE) for text in differences)
        if unpriced := sorted(
            op for op in forecast.wanted if op not in table.registrations or op == "ethos-u"
        ):
            fault = f"The forecast leaves out the code for {', '.join(unpriced)}."
            yield Unverified("forecast-partial", fault, how_to_link)
    elif forecast.gap:
        yield Unverified("forecast-partial", shipped.why_no_table(config), how_to_link)
    if not link:
        yield "The totals leave out your application, with its stack and heap. Add its map with --map."
    elif elsewhere := [f"{a.part}'s {a.component}" for a in forecast.additions if a.is_elsewhere]:
        fault = f"No region counts {' or '.join(elsewhere)}: your linker script places its section."
        yield Unverified("forecast-partial", fault, how_to_link)
