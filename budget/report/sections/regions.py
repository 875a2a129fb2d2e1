"""The memory regions of a link, as blocks."""

from collections.abc import Iterator

from budget.records.link import RegionUse
from budget.records.report import Report
from budget.report.blocks import Block, Table


def blocks(report: Report) -> Iterator[Block]:
    """Yield the table of regions. It has a column of notes if any of them share a memory."""
    rows = [
        (
            f"{region.name} (external)" if region.external else region.name,
            f"0x{region.origin:08x}",
            region.used,
            region.length,
            None if region.length is None else region.length - region.used,
            f"{region.used / region.length:.1%}" if region.length else None,
            region_twins(region),
        )
        for region in report.regions or ()
    ]
    if rows:
        headers = ("Region", "Origin", "Used", "Size", "Free", "Full", "Note")
        end = None if any(row[-1] for row in rows) else -1
        shown = [row[:end] for row in rows]
        yield Table(headers[:end], "llrrrrl"[:end], shown, "Memory regions", detail=bool(report.limits))


def region_twins(region: RegionUse) -> str:
    """Return the words on the other regions that are the same memory as this one. Empty if there is none."""
    phrases = (
        f"a second view of the memory of {region.view_of}, whose room it shares" if region.view_of else "",
        f"also called {', '.join(region.aliases)}" if region.aliases else "",
    )
    return "; ".join(filter(None, phrases))
