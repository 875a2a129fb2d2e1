"""Use the reports that the first release stored beside today's.

That release had no unverified items. It did not tell space that only fills a region from what is needed, took
some Flash for RAM, and gave some symbols to other components.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from budget.records.limits import Unverified
from budget.records.link import MEMORIES, ComponentRow, Contributor, Part, Total
from budget.records.report import BuildRow, Report
from budget.report.wording import unchecked_limit

_Key = tuple[str, str]


def is_first_release(report: Report) -> bool:
    """Whether this is the first release's report on a link."""
    return report.total is not None and report.needed is None


def unverified_of(row: BuildRow) -> Iterable[Unverified]:
    """Return a build's unverified items. In the first release, those were its unchecked limits."""
    return filter(None, map(unchecked_limit, row.limits)) if row.unverified is None else row.unverified


def counted_alike(old: Report, new: Report) -> tuple[Report, Report, tuple[str, ...]]:
    """Count two reports in the same way, so that their difference is the firmware's and not the method's.

    What the later release's report knows is applied to the other. Returns both, and the memories whose
    components cannot be made comparable.
    """
    if (old.needed is None) == (new.needed is None):
        return old, new, ()
    if new.needed is None:
        new, old, memories = counted_alike(new, old)
        return old, new, memories
    assert old.total and new.total
    rows, regions = _rehomed(old, new), {region.name: region for region in new.regions or ()}
    needed, unlike, counted = {"flash": old.total.flash, "sram": old.total.sram}, set[str](), []
    for region in old.regions or ():
        now = regions.get(region.name, region)
        spare = sum(part.flash + part.sram for row in rows for part in row.parts if part.fills == region.name)
        counted.append(replace(region, needed=region.used - spare))
        if region.memory in needed and now.memory in needed:
            needed[region.memory] -= region.used
            needed[now.memory] += 0 if now.external else region.used - spare
        if now.memory != region.memory:
            unlike.update(MEMORIES)
    if not needed["flash"]:  # an image that is loaded to RAM had no figure for Flash
        unlike.add("flash")
    return (
        replace(old, components=rows, regions=tuple(counted), needed=Total(**needed)),
        new,
        tuple(sorted(unlike)),
    )


def _rehomed(old: Report, new: Report) -> tuple[ComponentRow, ...]:
    """Return the old components, with each symbol where the new report has it."""
    homes: dict[_Key, list[tuple[str, Part, Contributor]]] = defaultdict(list)
    for row, part, item in new.symbols():
        homes[item.symbol, item.object].append((row, part, item))
    counts = Counter((item.symbol, item.object) for _, _, item in old.symbols())
    parts: dict[str, dict[Part, list[Contributor]]] = {row.name: {} for row in old.components or ()}

    def put(row: str, part: Part, item: Contributor) -> None:
        parts.setdefault(row, {}).setdefault(replace(part, flash=0, sram=0, contributors=()), []).append(item)

    for row, part, item in old.symbols():
        found = homes[item.symbol, item.object]
        filler = next((home for home in found if home[1].fills and home[0] == row), None)
        if filler:
            # What is not filler under the same name, such as alignment, is taken to be as it is now.
            rest = [other for name, its, other in found if name == row and its.name == part.name]
            flash, sram = (min(getattr(item, m), sum(getattr(each, m) for each in rest)) for m in MEMORIES)
            put(row, part, replace(item, flash=flash, sram=sram))
            put(*filler[:2], replace(item, flash=item.flash - flash, sram=item.sram - sram))
        elif len(found) == counts[item.symbol, item.object] == 1:
            put(*found[0][:2], item)
        else:
            put(row, part, item)
    rows = {row.name: row for row in old.components or ()}
    return tuple(filter(None, (_row(name, rows.get(name), its) for name, its in parts.items())))


def _row(name: str, was: ComponentRow | None, items: dict[Part, list[Contributor]]) -> ComponentRow | None:
    was = was or ComponentRow(name, flash=0, sram=0, arena_share=0, source="map")
    # A forecast has parts without symbols.
    parts = [part for part in was.parts if not part.contributors]
    for part, its in items.items():
        its = [item for item in its if item.flash or item.sram]
        flash, sram = sum(item.flash for item in its), sum(item.sram for item in its)
        if its:
            parts.append(replace(part, flash=flash, sram=sram, contributors=tuple(its)))
    if not (parts or was.parts):
        return was
    flash, sram = sum(part.flash for part in parts), sum(part.sram for part in parts)
    return replace(was, flash=flash, sram=sram, parts=tuple(parts)) if parts else None
