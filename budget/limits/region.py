"""Limits on a memory region."""

from collections import Counter
from collections.abc import Sequence

from budget.config.settings import Limit
from budget.errors import BudgetError, printable, suggest
from budget.firmware.state import Firmware, Forecast, Link
from budget.firmware.to_report import beyond_heap
from budget.limits.judge import LARGEST, Usage, limit_error, sized
from budget.limits.size import NEEDS_MAP, without_tflm
from budget.records.limits import Share
from budget.records.link import RegionUse
from budget.symbols import short_symbol


def region_usage(firmware: Firmware, limit: Limit) -> Usage | None:
    """Return what is needed of a limit's region, with the arenas on its heap. None for models alone."""
    if firmware.whole is None:
        return None
    if firmware.link is None:
        return Usage(None, note="needs a map", memory="flash", cure=NEEDS_MAP)
    region = find_region(limit, (*firmware.whole.footprint.regions, *firmware.link.layout.empty))
    named = (
        a for a in firmware.arrays if (a.settings.arena_region or "").casefold() == region.name.casefold()
    )
    on_heap = [
        Share(f"{arena.name}'s arena, on the heap", arena.size)
        for arena in named
        if arena.on_heap and (region.external or not arena.adds_nothing)
    ]
    usage = Usage(
        used=region.need + sum(share.bytes for share in on_heap),
        shares=(*contents(firmware.whole, region.name), *on_heap),
        note="without TFLM" if firmware.lacks_tflm else "",
        whole=region.length,
        memory=region.memory,
        name=region.name,
    )
    if region.memory == "sram" and not region.external and not on_heap:
        more = beyond_heap(firmware, firmware.whole.footprint, with_margins=True)
        usage = usage._replace(
            gap="an arena on the heap may lie here", unsure=more, cure="Set its 'arena: {region: NAME}'."
        )
    return without_tflm(firmware, sized(limit, usage), region.memory)


def contents(whole: Link | Forecast, region: str) -> tuple[Share, ...]:
    """Return the largest symbols in one region. Components will not do: they run across regions."""
    sizes: Counter[tuple[str, str]] = Counter()
    for span in whole.spans:
        if span.region == region and span.section:
            for piece in (piece for piece in span.section.pieces if piece.address not in span.fillers):
                symbol = piece.symbol or f"({piece.section or span.section.name})"
                sizes[symbol, piece.object] += piece.size  # two files may each have a static of one name
    return tuple(Share(short_symbol(symbol), size) for (symbol, _), size in sizes.most_common(LARGEST))


def find_region(limit: Limit, regions: Sequence[RegionUse]) -> RegionUse:
    """Return the region that a limit names. If there is none, the error names the limit's place."""
    try:
        return named_region(limit.name, regions)
    except BudgetError as error:
        raise limit_error(limit, error.fault, error.fix) from None


def named_region(name: str, regions: Sequence[RegionUse], place: str = "") -> RegionUse:
    """Return the region of that name: exactly if there is one, else in any letter case."""
    by_name = {alias: region for region in reversed(regions) for alias in (region.name, *region.aliases)}
    folded = {alias.casefold(): region for alias, region in by_name.items()}
    if region := by_name.get(name) or folded.get(name.casefold()):
        return region
    fix = suggest(name, reversed(by_name)) or "Name the board, whose banks then stand in for regions."
    raise BudgetError(f"the map has no memory region '{printable(name)}'", place=place, fix=fix)
