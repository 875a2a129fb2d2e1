"""Place an image's sections in memory regions, and find the ranges that count towards the totals."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from budget.footprint.memories import (
    CORTEX_M_SRAM,
    Extent,
    bank_at,
    end_of_banks,
    external_regions,
    memory_by_name,
    memory_of,
)
from budget.linkmap.esp_image import app_partition
from budget.linkmap.image import Image, Kind, Region, Section
from budget.linkmap.listing import BUS_PLACEHOLDER, reservation
from budget.records.link import MEMORIES, Bank, Memory, RegionUse
from budget.units import MAX_BYTES

_MAIN_SECTION = re.compile(r"\.?(text|code|rodata|s?data|s?bss)\b|.*\.text$")
_PSRAM = ("extern_ram_seg", "ext_ram_seg")  # ESP-IDF's name for it depends on the chip
_ALIGNMENT = 4096  # the most that a section is taken to be moved by its alignment
_STACK_ALIGNMENT = 16  # the most that an ABI asks for
_BANK_GAP = 64 * 1024  # without a region table, a larger gap is taken to part two memories


class Span(NamedTuple):
    """Bytes that count once towards a total."""

    section: Section | None  # None for a gap
    start: int  # run addresses, even where the span stands for the stored copy
    end: int
    memory: Memory
    region: str
    is_copy: bool = False
    only_fills: bool = False  # for a gap: it shrinks as what lies below it grows
    fillers: frozenset[int] = frozenset()  # the addresses of the section's pieces that do so


class RegionLayout(NamedTuple):
    """A link's regions, and the spans in them that count towards the totals."""

    regions: tuple[RegionUse, ...]
    spans: tuple[Span, ...]
    empty: tuple[RegionUse, ...]  # the regions that the script declares and does not use
    room: Mapping[Memory, int | None]  # how much of the chip's own memory the link can use, if that is known
    is_boot_loaded: bool  # as on an ESP32, whose regions are views of its memory
    bank_ends: Mapping[str, int]  # by region: where the board's memory ends that it starts in

    @property
    def all(self) -> tuple[RegionUse, ...]:
        """Every region, the empty ones last."""
        return self.regions + self.empty

    @property
    def overflows(self) -> bool:
        """Whether some region holds more than its length."""
        return any(region.length is not None and region.used > region.length for region in self.regions)


class _Area(Struct):
    """A region, and what has been placed in it."""

    region: Region
    memory: Memory | None
    aliases: list[str] = field(default_factory=list)
    extents: list[Extent] = field(default_factory=list)
    top: int = 0

    def add(self, extent: Extent) -> None:
        """Place an extent here, and raise the area's top to its end."""
        self.extents.append(extent)
        self.top = max(self.top, extent.end)


def lay_out(image: Image, banks: Sequence[Bank]) -> RegionLayout:
    """Put each section into its region, and count what each region holds. `banks` are the board's."""
    origins = {region.origin for region in image.regions}
    placeholders, sections = list[Section](), list[Section]()
    for section in image.sections:
        is_placeholder = section.address in origins and _is_placeholder(section)
        (placeholders if is_placeholder else sections).append(section)
    # ESP-IDF's bootloader copies code and data to RAM, so the linker gives them no load address.
    boot_loaded = any(section.name == ".flash.text" for section in sections)
    areas = _filled_areas(image, sections, banks, boot_loaded=boot_loaded)
    uses, spans = _count(image, areas, placeholders, boot_loaded=boot_loaded)

    room = _rooms(areas, uses, banks, placeholders)
    if boot_loaded:
        room["flash"] = app_partition(image.path)
    filled = tuple(use for use in uses if use.used)
    empty = tuple(use for use in uses if not use.used) if image.regions else _unused_banks(banks, filled)
    ends = {use.name: end for use in filled if (end := end_of_banks(use, banks))}
    return RegionLayout(
        regions=filled, spans=tuple(spans), empty=empty, room=room, is_boot_loaded=boot_loaded, bank_ends=ends
    )


def _filled_areas(
    image: Image, sections: list[Section], banks: Sequence[Bank], *, boot_loaded: bool
) -> list[_Area]:
    """Return the map's regions with their sections, and then regions for the sections that lie in none."""
    areas = _areas(image.regions, sections)
    strays = [extent for extent in _extents(sections) if not _place(extent, areas)]
    for area in areas:
        if not (boot_loaded and area.memory):
            area.memory = memory_of(area.region, area.extents, banks)
    return areas + _improvise(strays, banks)


def _count(
    image: Image, areas: Sequence[_Area], placeholders: Sequence[Section], *, boot_loaded: bool
) -> tuple[list[RegionUse], list[Span]]:
    """Return the use of each region, and the spans that count towards the totals."""
    is_all_loaded = boot_loaded or all(area.memory == "sram" for area in areas if area.extents)

    def has_unlisted_copy(section: Section | None) -> bool:
        """Whether Flash stores this section of RAM, although the map gives it no place there."""
        if section is None or section.load_address != section.address:
            return False
        return is_all_loaded or bool(section.writable and not image.regions)

    uses, spans = [], []
    for area in areas:
        counted = list(_with_fillers(_spans(area, placeholders, image.counts_gaps)))
        uses.append(_use(area, counted, image.counts_gaps))
        if area.memory == "sram":
            spans += counted
            spans += (
                s._replace(memory="flash", is_copy=True) for s in counted if has_unlisted_copy(s.section)
            )
        elif not _is_window(area):
            spans += counted
    external = set(external_regions(uses))
    uses = [replace(use, external=True) if use in external else use for use in uses]
    return _with_twins(uses, placeholders), spans


def _with_twins(uses: Sequence[RegionUse], placeholders: Sequence[Section]) -> list[RegionUse]:
    """Return the regions. One that starts by stepping over another's contents names that other."""
    starts = {section.address for section in placeholders if section.size}
    own = [use for use in uses if use.used and not use.external]
    firsts = sorted((use for use in own if use.origin not in starts), key=lambda use: use.length or 0)
    largest = {use.memory: use.name for use in firsts}
    return [
        replace(use, view_of=largest.get(use.memory, "")) if use in own and use.origin in starts else use
        for use in uses
    ]


def _rooms(
    areas: Sequence[_Area], uses: Sequence[RegionUse], banks: Sequence[Bank], placeholders: Sequence[Section]
) -> dict[Memory, int | None]:
    """Return how much of each of the chip's own memories the link can use."""
    windows = {area.region.name for area in areas if area.memory == "flash" and _is_window(area)}
    own = [use for use in uses if not use.external and use.name not in windows]
    return {memory: _room([u for u in own if u.memory == memory], banks, placeholders) for memory in MEMORIES}


def _unused_banks(banks: Sequence[Bank], filled: Sequence[RegionUse]) -> tuple[RegionUse, ...]:
    """Return the board's banks that hold nothing, for a map that lists no regions."""
    unused = (bank for bank in banks if bank.addresses and all(bank.name != use.name for use in filled))
    return tuple(
        RegionUse(
            bank.name, bank.addresses.start, bank.length, used=0, occupied=0, memory=bank.memory, needed=0
        )
        for bank in unused
    )


def _use(area: _Area, spans: Sequence[Span], counts_gaps: bool) -> RegionUse:
    region, occupied = area.region, sum(span.end - span.start for span in spans if span.section)
    used = max(0, area.top - region.origin) if counts_gaps else occupied
    return RegionUse(
        name=region.name,
        origin=region.origin,
        length=region.length,
        used=used,
        occupied=occupied,
        memory=area.memory or "flash",
        aliases=tuple(area.aliases),
        needed=used - _spare(spans),
    )


def _with_fillers(spans: Iterable[Span]) -> Iterator[Span]:
    """Yield each span with the pieces marked that only fill its region.

    Padding that runs to a fixed address only fills the region, unless it starts at one too.
    """
    is_pinned = False
    for index, span in enumerate(spans):
        # A stack at the region's origin has nothing below it to give way to.
        is_pinned |= span.only_fills or (index == 0 and _is_stack(span.section))
        fillers = set()
        if span.section and (is_pinned or span.section.fillers):
            for piece in span.section.pieces:
                if piece.address in span.section.fillers and not is_pinned:
                    fillers.add(piece.address)
                    is_pinned = True
                elif piece.kind is Kind.INPUT:
                    is_pinned = False
        yield span._replace(fillers=frozenset(fillers))


def _spare(spans: Sequence[Span]) -> int:
    """Return the bytes that only fill the region."""
    pieces = (p for s in spans if s.section and s.fillers for p in s.section.pieces if p.address in s.fillers)
    return sum(span.end - span.start for span in spans if span.only_fills) + sum(p.size for p in pieces)


def _room(regions: Sequence[RegionUse], banks: Sequence[Bank], placeholders: Sequence[Section]) -> int | None:
    """Return the bytes of the regions in use and of those around them, or None if that is not known.

    Each address counts once, and only as far as the board has it.
    """
    starts = [region.origin for region in regions if region.used]
    regions = [
        r for r in regions if r.used or any(0 <= start - r.origin < (r.length or 0) for start in starts)
    ]
    if not regions or any(region.length is None for region in regions):
        return None
    room = cursor = 0
    for region in sorted(regions, key=lambda region: region.origin):
        end = min(region.origin + (region.length or 0), end_of_banks(region, banks) or MAX_BYTES**2)
        room, cursor = room + max(0, end - max(cursor, region.origin)), max(cursor, end)
    # A region that starts by stepping over another's contents is a second view of that memory.
    for view in (r for r in regions if any(section.address == r.origin for section in placeholders)):
        room -= min(view.length or 0, max((r.length or 0 for r in regions if r is not view), default=0))
    return room


def _is_placeholder(section: Section) -> bool:
    return bool(BUS_PLACEHOLDER.fullmatch(section.name)) and all(
        p.kind is not Kind.INPUT for p in section.pieces
    )


def _is_window(area: _Area) -> bool:
    """Whether this only maps Flash that counts at its load addresses, as in Zephyr on ESP32."""
    stored = [extent for extent in area.extents if extent.section.load_address is not None]
    return bool(stored) and all(extent.start != extent.section.load_address for extent in stored)


def _extents(sections: Sequence[Section]) -> list[Extent]:
    """Return where each section runs and where it is stored, by address.

    Of overlays, which share an address, the largest comes first and so owns the shared bytes.
    """
    extents = [Extent(s.address, s.end, s, False) for s in sections]
    extents += [
        Extent(s.load_address, s.load_address + s.size, s, True)
        for s in sections
        if s.load_address is not None and s.load_address != s.address
    ]
    return sorted(extents, key=lambda extent: (extent.start, -extent.end))


def _areas(regions: Sequence[Region], sections: Sequence[Section]) -> list[_Area]:
    """Return one area for each range. ESP32-S3's Flash and PSRAM share a range, and stay apart."""
    mapped_flash = [s.address for s in sections if s.name in (".flash.text", ".flash.rodata")]
    areas: dict[tuple[int, int | None, Memory | None], _Area] = {}
    for region in regions:
        # ESP-IDF calls the Flash that holds code iram0_2_seg.
        is_mapped = "w" not in region.attributes and any(map(region.holds, mapped_flash))
        memory = "flash" if is_mapped else memory_by_name(region.name)
        area = areas.setdefault((region.origin, region.length, memory), _Area(region, memory))
        if area.region is not region:
            area.aliases.append(region.name)
    return list(areas.values())


def _place(extent: Extent, areas: list[_Area]) -> bool:
    """Add the extent to the area that the linker most likely put it in. The map does not say which."""
    holding = [area for area in areas if area.region.holds(extent.start)]
    follows = [area for area in areas if area.extents and 0 <= extent.start - area.top < _ALIGNMENT]
    spilling = [area for area in follows if not holding or area.region.overflows(area.top)]
    in_ram = extent.section.writable and not extent.is_copy
    # A linker fills a region from its origin, which tells nested regions apart.
    area = next(iter(spilling), None) or max(
        holding,
        key=lambda a: (
            a.region.origin == extent.start,
            _suits(a, holding, bool(in_ram)),
            a.top,
            a.region.origin,
        ),
        default=None,
    )
    if area:
        if area.memory == "sram" and not area.extents and _is_psram(area, holding):
            # Its range starts with the Flash that is mapped there, which must not count twice.
            area.region = _from(area.region, extent.start)
        area.add(extent)
    return area is not None


def _suits(area: _Area, holding: list[_Area], in_ram: bool) -> bool:
    return not any(_is_psram(other, holding) for other in holding) or (area.memory == "sram") == in_ram


def _is_psram(area: _Area, holding: list[_Area]) -> bool:
    """Whether this RAM shares its range with mapped Flash. A TEE moves the start of the Flash's part."""
    flash = (other for other in holding if other.memory == "flash")
    is_named = area.region.name in _PSRAM
    return area.memory == "sram" and any(
        is_named or other.region.origin == area.region.origin for other in flash
    )


def _from(region: Region, origin: int) -> Region:
    return region._replace(origin=origin, length=region.length and region.length - (origin - region.origin))


def _improvise(extents: list[Extent], banks: Sequence[Bank]) -> list[_Area]:
    """Make regions for what lies in none: one for each run of nearby sections, named after its bank."""
    runs: list[_Area] = []
    for extent in extents:
        last = runs[-1] if runs and extent.start - runs[-1].top <= _BANK_GAP else None
        bank = bank_at(extent.start, banks)
        if bank and bank.origin == extent.start and last and last.top <= extent.start:
            last = None
        memory = bank.memory if bank else None
        if memory is None and (extent.needs_ram or (not extent.is_copy and extent.start in CORTEX_M_SRAM)):
            memory = "sram"
        if last is None or (memory == "sram" and last.memory == "flash"):
            last = _Area(Region("", extent.start, None), memory)
            runs.append(last)
        last.add(extent)
        if last.memory is None:
            last.memory = memory or ("flash" if extent.is_copy or extent.section.writable is False else None)
    names: dict[str, int] = {}
    for run in runs:
        run.memory = run.memory or "flash"
        origin, bank = run.region.origin, bank_at(run.region.origin, banks)
        name = bank.name if bank else f"({run.memory})"
        names[name] = names.get(name, 0) + 1
        name = name if names[name] == 1 else f"{name} {names[name]}"
        run.region = Region(name, origin, bank.addresses.stop - origin if bank else None)
    return runs


def _spans(area: _Area, placeholders: Sequence[Section], counts_gaps: bool) -> Iterator[Span]:
    memory, name, cursor = area.memory or "flash", area.region.name, area.region.origin
    for extent in area.extents:
        gap = max([cursor, *(s.end for s in placeholders if s.address <= cursor)])
        if counts_gaps and gap < extent.start:
            yield Span(None, gap, extent.start, memory, name, only_fills=_only_fills(area, gap, extent.start))
        if cursor < extent.end:
            section, skipped = extent.section, max(0, cursor - extent.start)
            yield Span(section, section.address + skipped, section.end, memory, name, extent.is_copy)
            cursor = extent.end


def _only_fills(area: _Area, start: int, end: int) -> bool:
    """Whether a gap is room to grow into, below a section with a fixed address.

    One that is mere alignment is needed. So is one below all the code and data, as for a boot loader.
    """
    main = [extent.start for extent in area.extents if _MAIN_SECTION.match(extent.section.name)]
    if start <= (main[0] if main else area.extents[0].start):
        return False
    if end - start >= min(end & -end, _ALIGNMENT):
        return True
    above = [extent for extent in area.extents if extent.start >= end]
    # Sections that merely follow one another can reach the region's last byte too.
    if end - start < _STACK_ALIGNMENT or (main and main[-1] >= end):
        return False
    if any(extent.section.fillers for extent in above):
        return _is_stack(above[0].section)
    is_topmost = sum(extent.end - extent.start for extent in above) == area.top - end
    return is_topmost and area.region.overflows(area.top + 1) and not area.region.overflows(area.top)


def _is_stack(section: Section | None) -> bool:
    return section is not None and reservation(section.name) == "stack"
