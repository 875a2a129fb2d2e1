"""Price the advice on TFLM's code for a real link: by a table that fits it, or else by the map alone."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

from budget.advice import code
from budget.advice.c_library import only_for_tflm
from budget.advice.startup import PLANNERS, linked_planners
from budget.config.settings import TFLM_COMPONENTS
from budget.firmware.state import Link
from budget.footprint.classify import file_of, tflm_files
from budget.footprint.kernels import registered_op
from budget.footprint.result import Footprint
from budget.forecast.linked import linked_registrations, linked_routines, logs
from budget.forecast.shipped import logging_pair, shipped_tables
from budget.forecast.table import ForecastTable, Size, by_component, fingerprint, registration_name
from budget.linkmap.image import Image, Kind
from budget.records.forecast import Advice
from budget.target import REFERENCE

# A table describes a link if it gives its runtime and kernels to within this.
_TOLERANCE = 0.05
_MOST_TRAPPED = 1.25  # of the price of trapped routines, which is the least that they take
_RUNTIME = ("interpreter", "allocator")
_LIBRARY_CODE = (*_RUNTIME, "kernels")
_PRINTS = re.compile(r"_?(v?(f|s|sn|as)?i?printf|f?puts|putchar|malloc|calloc)")
_TYPED = re.compile(r"Register_\w+?_(?:INT\d+(?:_INT\d+)?|FLOAT)(?=E|\()")
_SPECIALISE = (
    "Use the resolver from 'budget generate' with 'specialise: on', and compile the file that includes it "
    "with -DCMSIS_NN: without that macro, Register_*_INT8 and the like fall back to the general kernels."
)


def linked_code(
    link: Link,
    best: Mapping[str, str] | None,
    cores: Sequence[str],
    own: ForecastTable | None,
    trapped: Callable[[ForecastTable], int],
) -> code.Code:
    """Return the TFLM code in a link, with the tables that price it.

    `best` is as in `Code`. `cores` are those that the link may be for. `trapped` gives the Flash
    of a table's routines that the link has replaced by traps.
    """
    image, footprint = link.image, link.footprint
    shipped, fitting = _shipped(footprint, cores), partial(_fitting, image, footprint, trapped)
    if image.discards is False:
        # Every registration of a file is linked with it, so the map cannot show which the firmware uses.
        state = code.Code({*footprint.ops}, best and {op: op for op in (*footprint.ops, *best)}, None)
    else:
        named = linked_registrations(footprint)
        table = fitting([own] if own else [], named) or fitting(shipped, named)
        state = code.Code(
            named or set(footprint.ops), best and _offered(best, image), table, shows_types=bool(named)
        )
    state = state._replace(own_routines=cache(partial(_own_routines, link)))
    if not logs(footprint):
        return state
    table = fitting(shipped, state.registrations)
    if pair := table and logging_pair(table):
        routines = pair[0].routines(state.registrations)
        prints = _prints_itself(image, routines)
        if (needed := state.own_routines()) is None:  # by the map alone, one that prints may need any of them
            needed = routines | pair[1].routines(state.registrations) if prints else set()
        logging = code.Logging(pair, prints, kept=needed | (routines - linked_routines(image)))
    else:
        strings = _strings(image)
        logging = code.Logging(None, in_map=strings and strings + _linked(footprint)["logging"])
    return state._replace(logging=logging)


def _own_routines(link: Link) -> set[int] | None:
    """Return the fingerprint of every symbol that would stay without TFLM, if the link shows which."""
    if (going := only_for_tflm(link)) is None:
        return None
    names = (name for piece in going for name in (piece.symbol, *piece.aliases))
    return linked_routines(link.image) - set(map(fingerprint, names))


def advise_link(
    image: Image, footprint: Footprint, state: code.Code, cores: Sequence[str], own: ForecastTable | None
) -> Iterator[Advice]:
    """Yield the advice on the TFLM code in a link. `state` is its `linked_code`."""
    shipped = _shipped(footprint, cores)
    if image.discards is False:
        candidates = [*filter(None, [own]), *shipped]
        needs = [_flash(by_component(table.charges(footprint.ops)), TFLM_COMPONENTS) for table in candidates]
        spare = _flash(_linked(footprint), TFLM_COMPONENTS) - (needs[0] if own else max(needs, default=0))
        yield from code.no_garbage_collection(spare if needs and spare > 0 else None)
    yield from code.unused_kernels(state, _charged_to(footprint, state.unused))
    yield from code.general_registrations(state, _SPECIALISE)
    unregistered = [op for op in footprint.unregistered if op not in (state.best or ())]
    yield from code.unregistered_kernels(unregistered, _charged_to(footprint, unregistered))
    yield from code.error_strings(state)
    if shipped and not state.logging:
        yield from _assertions(image, footprint, state, shipped[0])


def _shipped(footprint: Footprint, cores: Sequence[str]) -> list[ForecastTable]:
    kernels, logging = footprint.kernels or REFERENCE.name, logs(footprint)
    return [table for core in cores for table in shipped_tables(core, kernels, logging)]


def _offered(best: Mapping[str, str], image: Image) -> dict[str, str]:
    """Return `best` without the typed registrations that the linked TFLM lacks, if the map lists them all."""
    names = set(_TYPED.findall(image.text)) if image.lists_discards else None
    offered = {registration_name(op, name) for name in names or () if (op := registered_op(f"::{name}"))}
    return {op: name if names is None or name in offered else op for op, name in best.items()}


def _fitting(
    image: Image,
    footprint: Footprint,
    trapped: Callable[[ForecastTable], int],
    tables: Sequence[ForecastTable],
    registrations: Collection[str],
) -> ForecastTable | None:
    linked = _flash(_linked(footprint), _LIBRARY_CODE)
    # lld does not say whose strings it merged.
    pool = sum(piece.size for piece in image.pieces() if piece.kind is Kind.POOL) if tables else 0
    # The tables have TFLM's planners, which the generated start-up code does without. Logging doubles them.
    unplanned = PLANNERS if tables and not linked_planners(image) else 0
    errors = []
    for table in tables:
        size, least = _flash(by_component(table.charges(registrations)), _LIBRARY_CODE), trapped(table)
        low, high = linked + least + unplanned, linked + pool + _MOST_TRAPPED * least + 2 * unplanned
        errors.append((max(low - size, size - high, 0) / max(low, 1), size, table))
    error, _, closest = min(errors, key=lambda row: row[:2], default=(0, 0, None))
    return closest if error <= _TOLERANCE else None


def _assertions(
    image: Image, footprint: Footprint, state: code.Code, quiet: ForecastTable
) -> Iterator[Advice]:
    """Advise on TFLM's assertions, if the link seems to hold them.

    The firmware may have assertions of its own. TFLM's show as a runtime that is larger than without.
    """
    symbols, pair = image.symbols(), logging_pair(quiet)
    runtime = _flash(by_component(quiet.charges(state.used)), _RUNTIME)
    extra = _flash(_linked(footprint), _RUNTIME) - runtime
    if not (pair and "__assert_func" in symbols and extra > _TOLERANCE * runtime):
        return
    loud = pair[0]
    routines = loud.routines(state.used)
    freed = (routines - quiet.routines(state.used)) & set(map(fingerprint, symbols))
    if _prints_itself(image, loud.routines(state.registrations)):
        freed = set()
    yield from code.assertions(
        extra + by_component(loud.charges(state.used, None, routines - freed))["libraries"]
    )


def _prints_itself(image: Image, routines: Collection[int]) -> bool:
    """Whether the firmware prints or allocates through a file of the C library that TFLM does not use."""
    files: dict[tuple[str, str], list[str]] = {}
    for piece in image.pieces():
        files.setdefault((piece.archive, piece.object), []).extend((piece.symbol, *piece.aliases))
    printing = (names for names in files.values() if any(map(_PRINTS.fullmatch, names)))
    return any(all(fingerprint(name) not in routines for name in names) for names in printing)


def _strings(image: Image) -> int:
    files = tflm_files([piece for piece in image.pieces() if piece.object])
    return sum(p.size for p in image.pieces() if ".str1." in p.section and file_of(p) in files)


def _charged_to(footprint: Footprint, ops: Collection[str]) -> Size:
    kernels = footprint.component("kernels")
    parts = [part for part in (kernels.parts if kernels else ()) if part.ops and set(part.ops) <= set(ops)]
    return Size(sum(part.flash for part in parts), sum(part.sram for part in parts))


def _linked(footprint: Footprint) -> dict[str, int]:
    return dict.fromkeys(TFLM_COMPONENTS, 0) | {row.name: row.flash for row in footprint.components}


def _flash(by_name: Mapping[str, int], names: Iterable[str]) -> int:
    return sum(by_name[name] for name in names)
