"""A firmware's footprint with a forecast added to it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.config.settings import COMPONENTS
from budget.footprint.result import SHARED, ComponentUse, Footprint
from budget.forecast.table import ForecastTable, Size, op_of, total
from budget.records.link import MEMORIES, Part, RegionUse, Total

FORECAST = "(forecast)"

# The resolver is a template, and the interpreter an object of the application's, so no library holds their
# bytes. These are from Cortex-M4 links of applications compiled at -Os, with logging on and off.
_TEMPLATE = {True: 584, False: 270}
_ADD_CUSTOM = {True: 258, False: 72}
_CALL = 28  # each Add call and the check of its result
_SET_UP = 160  # constructing the interpreter and the resolver, and calling them
_INTERPRETER_OBJECT = 208
_RESOLVER_OBJECT, _RESOLVER_SLOT = 12, 36


class Addition(NamedTuple):
    """Bytes that a forecast adds to one part of a component."""

    component: str
    part: str
    size: Size
    is_elsewhere: bool = False  # in a section of the user's, so that its region is not known


def tflm_code(
    table: ForecastTable, wanted: Collection[str], linked: Collection[str] | None, routines: Collection[int]
) -> Iterator[Addition]:
    """Yield what TFLM's library and the C library add. The arguments are those of `ForecastTable.charges`."""
    for component, op, size in table.charges(wanted, linked, routines):
        parts = {"kernels": op or SHARED, "other": "padding"}
        yield Addition(component, parts.get(component, FORECAST), size)


def application_code(resolvers: Sequence[Collection[str]], table: ForecastTable) -> Iterator[Addition]:
    """Yield what the application's own objects hold for these resolvers, each with an interpreter."""
    for names in resolvers:
        yield Addition("interpreter", FORECAST, Size(sram=_INTERPRETER_OBJECT))
        size = Size(_SET_UP + _CALL * len(names), _RESOLVER_OBJECT + _RESOLVER_SLOT * len(names))
        yield Addition("resolver", FORECAST, size)
    # Resolvers of one size are one class.
    classes = {len(names) for names in resolvers}
    customs = {len(names) for names in resolvers if any(_is_custom(name, table) for name in names)}
    logging = table.build.logging
    templates = len(classes) * _TEMPLATE[logging] + len(customs) * _ADD_CUSTOM[logging]
    yield Addition("resolver", FORECAST, Size(flash=templates))


def _is_custom(registration: str, table: ForecastTable) -> bool:
    op = op_of(registration)
    return op != op.upper() or op in ("CIRCULAR_BUFFER", "TFLM_DECODE") or op not in table.registrations


def with_additions(footprint: Footprint, additions: Sequence[Addition]) -> Footprint:
    """Return the footprint with the additions in its components, its regions and its totals.

    They go to the fullest region of each memory, as a linker script's catch-all sections do.
    """
    added: dict[str, dict[str, Size]] = defaultdict(lambda: defaultdict(Size))
    for component, part, size, _ in additions:
        added[component][part] = added[component][part].plus(size)
    rows = {row.name: row for row in footprint.components}
    rows |= {name: _grown(name, rows.get(name), parts) for name, parts in added.items()}
    # The user's components stand before `reserved`.
    rank = {name: float(position) for position, name in enumerate(COMPONENTS)}
    components = sorted(rows.values(), key=lambda row: rank.get(row.name, rank["reserved"] - 0.5))
    flash, sram = sum(row.flash for row in components), sum(row.sram for row in components)
    growth = total(addition for addition in additions if not addition.is_elsewhere)._asdict()
    mains = main_regions(footprint.regions)
    regions = tuple(_grown_region(r, growth[r.memory]) if r in mains else r for r in footprint.regions)
    before = footprint.need
    needed = Total(before.flash + flash - footprint.flash, before.sram + sram - footprint.sram)
    return replace(
        footprint, flash=flash, sram=sram, regions=regions, components=tuple(components), needed=needed
    )


def _grown_region(region: RegionUse, growth: int) -> RegionUse:
    """Return the region with `growth` more bytes in it. Space that only fills the region gives way first."""
    need = region.need + growth
    return replace(region, used=max(region.used, need), occupied=region.occupied + growth, needed=need)


def main_regions(regions: Sequence[RegionUse]) -> list[RegionUse]:
    """Return the internal region that holds the most bytes, for each memory that has one."""
    kinds = (
        [region for region in regions if region.memory == memory and not region.external]
        for memory in MEMORIES
    )
    return [max(kind, key=lambda region: region.occupied) for kind in kinds if kind]


def _grown(name: str, linked: ComponentUse | None, added: dict[str, Size]) -> ComponentUse:
    parts = list(linked.parts) if linked else []
    for label, size in added.items():
        ops = (label,) if name == "kernels" and label != SHARED else ()
        # Beside the map's own parts, each must show which it is.
        shown = f"{label} {FORECAST}" if linked and label != FORECAST else label
        parts.append(Part(shown, flash=size.flash, sram=size.sram, contributors=(), ops=ops))
    parts.sort(key=lambda part: (-part.flash - part.sram, part.name))
    return ComponentUse(
        name, sum(part.flash for part in parts), sum(part.sram for part in parts), tuple(parts)
    )
