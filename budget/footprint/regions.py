"""Place an image's sections in memory regions, and find the ranges that count towards the totals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from budget.footprint.result import Bank
from budget.linkmap.image import Image, Kind, Region, Section
from budget.records.link import Memory, RegionUse

_FLASH_NAME = re.compile(r"flash|(?<!f)rom", re.IGNORECASE)
_SRAM_NAME = re.compile(r"(?<!prog)(?<!pa)ram|tcm|ccm|ddr|scratch", re.IGNORECASE)
# ESP32 chips reach one memory through several buses. These sections step over what another bus uses.
_PLACEHOLDER = re.compile(r"\.(dram|iram|drom|irom|flash|ext_ram|rtc)\w*[._]\w*(dummy|reserved_for_iram)")
_ALIGNMENT = 4096  # the most that a section is taken to be moved by its alignment
_BANK_GAP = 64 * 1024  # without a region table, a larger gap is taken to part two memories
_CORTEX_M_SRAM = range(0x2000_0000, 0x4000_0000)


class Span(NamedTuple):
    """Bytes that count once towards a total."""

    section: Section | None  # None for a gap
    start: int  # run addresses, even where the span stands for the stored copy
    end: int
    memory: Memory
    region: str
    is_copy: bool = False


class RegionLayout(NamedTuple):
    regions: tuple[RegionUse, ...]
    spans: tuple[Span, ...]


class _Extent(NamedTuple):
    start: int
    end: int
    section: Section
    is_copy: bool


@dataclass(slots=True)
class _Area:
    """A region, and what has been placed in it."""

    region: Region
    memory: Memory | None
    aliases: list[str] = field(default_factory=list)
    extents: list[_Extent] = field(default_factory=list)
    top: int = 0

    def add(self, extent: _Extent) -> None:
        self.extents.append(extent)
        self.top = max(self.top, extent.end)


def lay_out(image: Image, banks: Sequence[Bank]) -> RegionLayout:
    origins = {region.origin for region in image.regions}
    placeholders, sections = list[Section](), list[Section]()
    for section in image.sections:
        (placeholders if section.address in origins and _is_placeholder(section) else sections).append(
            section
        )
    areas = _areas(image.regions, sections)
    strays = [extent for extent in _extents(sections) if not _place(extent, areas)]
    areas = [area for area in areas if area.extents]
    for area in areas:
        area.memory = area.memory or _bank_memory(area.region.origin, banks) or _memory_by_content(area)
    areas += _improvise(strays, banks)

    # ESP-IDF's bootloader copies code and data to RAM, so the linker gives them no load address.
    boot_loaded = any(s.name == ".flash.text" for s in sections)
    uses, spans = [], []
    for area in areas:
        counted = list(_spans(area, placeholders, image.counts_gaps))
        occupied = sum(span.end - span.start for span in counted if span.section)
        region = area.region
        used = area.top - region.origin if image.counts_gaps else occupied
        memory = area.memory or "flash"
        uses.append(
            RegionUse(region.name, region.origin, region.length, used, occupied, memory, tuple(area.aliases))
        )
        if memory == "sram" or not _is_window(area):
            spans += counted
        spans += [
            span._replace(memory="flash", is_copy=True)
            for span in counted
            if memory == "sram" and span.section and span.section.load_address == span.section.address
            if boot_loaded or (not image.regions and span.section.writable)
        ]
    return RegionLayout(tuple(uses), tuple(spans))


def _is_placeholder(section: Section) -> bool:
    return bool(_PLACEHOLDER.fullmatch(section.name)) and all(
        p.kind is not Kind.INPUT for p in section.pieces
    )


def _is_window(area: _Area) -> bool:
    """Whether this only maps Flash that counts at its load addresses, as in Zephyr on ESP32."""
    stored = [extent for extent in area.extents if extent.section.load_address is not None]
    return bool(stored) and all(extent.start != extent.section.load_address for extent in stored)


def _extents(sections: Sequence[Section]) -> list[_Extent]:
    """By address; of overlays, which share one, the largest comes first and so owns the shared bytes."""
    extents = [_Extent(s.address, s.end, s, False) for s in sections]
    extents += [
        _Extent(s.load_address, s.load_address + s.size, s, True)
        for s in sections
        if s.load_address is not None and s.load_address != s.address
    ]
    return sorted(extents, key=lambda extent: (extent.start, -extent.end))


def _areas(regions: Sequence[Region], sections: Sequence[Section]) -> list[_Area]:
    """One area for each range. ESP32-S3's Flash and PSRAM share a range, and stay apart."""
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


def memory_by_name(name: str) -> Memory | None:
    flash, sram = _FLASH_NAME.search(name), _SRAM_NAME.search(name)
    return None if bool(flash) == bool(sram) else "flash" if flash else "sram"


def _place(extent: _Extent, areas: list[_Area]) -> bool:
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
    flash = (other for other in holding if other.memory == "flash")
    return area.memory == "sram" and any(other.region.origin == area.region.origin for other in flash)


def _from(region: Region, origin: int) -> Region:
    return region._replace(origin=origin, length=region.length and region.length - (origin - region.origin))


def _bank(address: int, banks: Sequence[Bank]) -> Bank | None:
    return next((bank for bank in banks if 0 <= address - bank.origin < bank.length), None)


def _bank_memory(address: int, banks: Sequence[Bank]) -> Memory | None:
    bank = _bank(address, banks)
    return bank.memory if bank else None


def _needs_ram(extent: _Extent) -> bool:
    section = extent.section
    return not extent.is_copy and (
        bool(section.writable) or section.load_address not in (None, section.address)
    )


def _memory_by_content(area: _Area) -> Memory:
    if any(
        extent.is_copy or (not _needs_ram(extent) and extent.section.writable is False)
        for extent in area.extents
    ):
        return "flash"
    if any(map(_needs_ram, area.extents)) or area.region.origin in _CORTEX_M_SRAM:
        return "sram"
    return "sram" if "w" in area.region.attributes else "flash"


def _improvise(extents: list[_Extent], banks: Sequence[Bank]) -> list[_Area]:
    """Regions for what lies in none: one for each run of nearby sections, named after the board's bank."""
    runs: list[_Area] = []
    for extent in extents:
        last = runs[-1] if runs and extent.start - runs[-1].top <= _BANK_GAP else None
        bank = _bank(extent.start, banks)
        if bank and bank.origin == extent.start and last and last.top <= extent.start:
            last = None
        memory = bank.memory if bank else None
        if memory is None and (_needs_ram(extent) or (not extent.is_copy and extent.start in _CORTEX_M_SRAM)):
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
        origin, bank = run.region.origin, _bank(run.region.origin, banks)
        name = bank.name if bank else f"({run.memory})"
        names[name] = names.get(name, 0) + 1
        name = name if names[name] == 1 else f"{name} {names[name]}"
        run.region = Region(name, origin, bank.origin + bank.length - origin if bank else None)
    return runs


def _spans(area: _Area, placeholders: Sequence[Section], counts_gaps: bool) -> Iterator[Span]:
    memory, name, cursor = area.memory or "flash", area.region.name, area.region.origin
    for extent in area.extents:
        gap = max([cursor, *(s.end for s in placeholders if s.address <= cursor)])
        if counts_gaps and gap < extent.start:
            yield Span(None, gap, extent.start, memory, name)
        if cursor < extent.end:
            section, skipped = extent.section, max(0, cursor - extent.start)
            yield Span(section, section.address + skipped, section.end, memory, name, extent.is_copy)
            cursor = extent.end
