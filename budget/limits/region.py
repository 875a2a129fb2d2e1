"""Limits on a memory region."""

from collections import Counter
from collections.abc import Sequence

from budget.config import Limit
from budget.errors import printable, suggest
from budget.firmware import Firmware, Forecast, Link
from budget.limits.judge import LARGEST, Usage, limit_error, sized
from budget.limits.size import total_usage
from budget.records.limits import Share
from budget.records.link import RegionUse
from budget.symbols import short_symbol


def region_usage(firmware: Firmware, limit: Limit) -> Usage | None:
    if firmware.whole is None:
        return None
    if firmware.link is None:
        return Usage(None, note="needs a map", memory="flash")
    footprint, forecast = firmware.whole.footprint, firmware.forecast
    region = find_region(limit, footprint.regions)
    note, gap = (
        total_usage(firmware, footprint, region.memory).note,
        forecast.gap if forecast and region.memory == "flash" else "",
    )
    shares = contents(firmware.whole, region.name)
    return sized(limit, Usage(region.used, shares, note, region.length, region.memory, region.name, gap))


def contents(whole: Link | Forecast, region: str) -> tuple[Share, ...]:
    """What lies in one region, by symbol. Components will not do: they run across regions."""
    sizes: Counter[tuple[str, str]] = Counter()
    for span in whole.spans:
        if span.region == region and span.section:
            for piece in span.section.pieces:
                symbol = piece.symbol or f"({piece.section or span.section.name})"
                sizes[symbol, piece.object] += piece.size  # two files may each have a static of one name
    return tuple(Share(short_symbol(symbol), size) for (symbol, _), size in sizes.most_common(LARGEST))


def find_region(limit: Limit, regions: Sequence[RegionUse]) -> RegionUse:
    """The region that a limit names: exactly if there is one, else in any letter case."""
    by_name = {name: region for region in regions for name in (region.name, *region.aliases)}
    folded = {name.casefold(): region for name, region in by_name.items()}
    if region := by_name.get(limit.name) or folded.get(limit.name.casefold()):
        return region
    raise limit_error(
        limit,
        f"the map has no memory region '{printable(limit.name)}'",
        suggest(limit.name, by_name) or "Name the board, whose banks then stand in for regions.",
    )
