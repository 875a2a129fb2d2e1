"""Add to a firmware what it does not hold yet: TFLM by a forecast table, the models and their arenas."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from budget.config.board import CORES
from budget.config.settings import reserved_ops
from budget.errors import BudgetError
from budget.firmware import Firmware, Forecast, Link, LoadedModel, SizedArena
from budget.footprint.regions import Span
from budget.footprint.result import Footprint
from budget.forecast import projection, routines, shipped
from budget.forecast.linked import likely_cores, linked_registrations, linked_routines, unlike_link
from budget.forecast.projection import FORECAST, Addition
from budget.forecast.table import ForecastTable, Size, op_of, registration_name
from budget.linkmap.image import Piece, Section
from budget.records.limits import Finding, Unverified
from budget.records.link import Total
from budget.tflm.resolver import choose_registrations

HOW_TO_LINK = "For the real figures, link TFLM and run 'budget check'."
NO_TABLE = "no forecast table"
_GUESSED = "The core was guessed to be {} from the map's C library."
_NOTHING = Footprint("", 0, 0, (), (), needed=Total(0, 0))


def with_forecast(firmware: Firmware, own: ForecastTable | None, how_to_link: str = HOW_TO_LINK) -> Firmware:
    """The firmware with its forecast, by the user's `own` table if any. `how_to_link` ends its note."""
    config, link = firmware.config, firmware.link
    before = link.footprint if link else _NOTHING
    guesses = likely_cores(before)[:1] if link and not (config.core or own) else []
    config = replace(config, core=CORES[guesses[0]]) if guesses else config
    table, linked = shipped.table_for(config, own), linked_registrations(before) if before.has_tflm else None
    known = link.arrays if link else {}
    arrays = {
        m.name: known[m.name]
        for m in firmware.models
        if m.name in known and known[m.name].is_of_size(len(m.graph.data))
    }
    # An arena that is only guessed is for whatever model the link holds.
    has_stranger = any(array not in arrays.values() for array in before.models)
    arenas = tuple(
        _if_own(
            arena,
            not has_stranger
            and (
                len(firmware.models) == 1
                or all(m.name in arrays or not m.settings.linked for m in arena.members)
            ),
        )
        for arena in firmware.arrays
    )

    # A model that the firmware runs already has its resolver, though that may lack an op.
    joining = {
        model.name
        for model in firmware.models
        if linked is None or (model.settings.linked and model.name not in arrays)
    }
    resolvers, wanted = [], set[str]()
    for name, members in config.owners("resolver").items():
        names = _registrations(name, firmware, table, is_own=table is own)
        if all(model.name in joining for model in members):
            resolvers.append(names)
        else:
            names = {name for name in names if op_of(name) not in before.ops}
        wanted |= names

    additions: list[Addition] = []
    if table:
        additions += projection.tflm_code(table, wanted, linked, linked_routines(link.image) if link else ())
        if config.specialise == "shapes" and linked is None and table is not own:
            saved = routines.spared_flash([model.prepared for model in firmware.models], config, table)
            additions = list(routines.without(additions, saved))
        additions += projection.application_code(resolvers, table)
    additions += _arrays(
        [model for model in firmware.models if model.settings.linked and model.name not in arrays], arenas
    )
    additions = [addition for addition in additions if any(addition.size)]
    if config.board and config.board.runs_from_ram and (not link or _has_code_in_ram(link)):
        additions = [
            a if a.is_elsewhere else a._replace(size=a.size.plus(Size(0, a.size.flash))) for a in additions
        ]

    footprint = projection.with_additions(before, additions)
    spans = (*link.spans, *_spans(footprint, additions)) if link else ()
    gap = _gap(table, wanted - config.ops.keys()) if resolvers or wanted else ""
    table = table if resolvers or wanted else None
    forecast = Forecast(config, table, own, wanted, tuple(additions), footprint, spans, gap)
    notes = [*_notes(forecast, how_to_link, link)]
    notes += (Unverified("forecast-differs", _GUESSED.format(c), "Name it with --core.") for c in guesses)
    return firmware.with_arrays(arenas)._replace(forecast=forecast, tflm_absent=True).noting(notes)


def _has_code_in_ram(link: Link) -> bool:
    return any(s.memory == "sram" and s.section and s.section.writable is False for s in link.spans)


def _if_own(arena: SizedArena, may_guess: bool) -> SizedArena:
    is_own = arena.linked and (arena.linked.model or may_guess)
    return arena._replace(linked=arena.linked if is_own else None, on_heap=False)


def _arrays(models: Sequence[LoadedModel], arenas: Sequence[SizedArena]) -> Iterator[Addition]:
    for model in models:
        yield Addition("model", model.name, Size(len(model.graph.data)), bool(model.settings.model_section))
    for arena in (arena for arena in arenas if not arena.linked):
        yield Addition("arena", arena.name, Size(0, arena.size), bool(arena.settings.arena_section))


def _gap(table: ForecastTable | None, wanted: set[str]) -> str:
    unpriced = ", ".join(sorted(wanted.difference(table.registrations))) if table else ""
    return NO_TABLE if table is None else unpriced and f"no forecast for {unpriced}"


def _registrations(owner: str, firmware: Firmware, table: ForecastTable | None, *, is_own: bool) -> set[str]:
    """The table's name for each registration of one resolver."""
    config, names = firmware.config, set()
    settings = config.owners("resolver")[owner]
    owned, reserved = {model.name for model in settings}, reserved_ops(settings)
    members = [m.prepared for m in firmware.models if m.name in owned]
    for entry in choose_registrations(members, config.allows_typed_kernels, reserved):
        name = registration_name(entry.op, None if entry.is_custom else entry.specialised)
        if table and is_own and entry.op not in table.registrations and entry.op not in config.ops:
            raise BudgetError(
                f"the TFLM that it describes has no {entry.op}, which {owner} uses",
                file=shipped.own_source(config),
                fix="Update TFLM and calibrate again, or rewrite the model without that op.",
            )
        names.add(name if table and name in table.registrations else entry.op)
    return names


def _spans(footprint: Footprint, additions: Sequence[Addition]) -> Iterator[Span]:
    """The additions as contents of their regions, for naming what fills one."""
    for region in projection.main_regions(footprint.regions):
        placed = (addition for addition in additions if not addition.is_elsewhere)
        pieces = tuple(Piece(0, getattr(a.size, region.memory), symbol=a.component) for a in placed)
        yield Span(Section(FORECAST, 0, 0, None, None, pieces), 0, 0, region.memory, region.name)


def _notes(forecast: Forecast, how_to_link: str, link: Link | None) -> Iterator[Finding]:
    config, table = forecast.config, forecast.table
    if table:
        yield f"The forecast assumes {table.build}. {how_to_link}"
        differences = [*shipped.caveats(config, table, is_own=table is forecast.own_table)]
        differences += unlike_link(link.image, table) if link else ()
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
