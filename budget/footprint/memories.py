"""What kind of memory a region is: by the board, else by what it holds, else by its name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from budget.linkmap.image import Region, Section
from budget.records.link import Bank, Memory, RegionUse

_FLASH_NAME = re.compile(r"flash|(?<!f)rom|(?<![a-z])(mcu)?[mr]ram", re.IGNORECASE)
# The ESP32-P4 of revision 3 has a part of its own RAM as rev3_mspi_workaround_seg.
_SRAM_NAME = re.compile(
    r"(?<!prog)(?<!pa)(?<!\b[mr])(?<!_[mr])ram|tcm|ccm|ddr|scratch|workaround_seg", re.IGNORECASE
)
_CODE_RAM_NAME = re.compile(r"tcm|iram", re.IGNORECASE)
_EXTERNAL_NAME = re.compile(
    r"(?<![a-z])(ext|eram)|ps_?ram|sdram|spi(?!_workaround)|hyper|ddr|fs?mc|xip", re.IGNORECASE
)
_VARIABLES = re.compile(r"\.s?(bss|data(?!\.rel\.ro))(\.|$)|COMMON")
# Of Arm's memory map for the Cortex-M.
CORTEX_M_SRAM, CORTEX_M_EXTERNAL = range(0x2000_0000, 0x4000_0000), range(0x6000_0000, 0xE000_0000)


class Extent(NamedTuple):
    """Where a section runs, or where its copy is stored."""

    start: int
    end: int
    section: Section
    is_copy: bool

    @property
    def needs_ram(self) -> bool:
        """Whether the section runs here, and is writable or is copied here from elsewhere."""
        section = self.section
        return not self.is_copy and (
            bool(section.writable) or section.load_address not in (None, section.address)
        )


def bank_at(address: int, banks: Sequence[Bank]) -> Bank | None:
    """Return the bank that holds an address, or None."""
    return next((bank for bank in banks if address in bank.addresses), None)


def memory_by_name(name: str) -> Memory | None:
    """Return the kind of memory that a region's name suggests. None if it suggests neither or both."""
    flash, sram = _FLASH_NAME.search(name), _SRAM_NAME.search(name)
    if bool(flash) == bool(sram):
        return None
    return "flash" if flash else "sram"


def memory_of(region: Region, extents: Sequence[Extent], banks: Sequence[Bank]) -> Memory:
    """Return a region's kind of memory: by the board's banks, else by what it holds, else by its name."""
    if bank := bank_at(region.origin, banks):
        return bank.memory
    named = memory_by_name(region.name)
    is_read_only = bool(region.attributes) and "w" not in region.attributes
    here = [extent for extent in extents if not extent.is_copy]
    variables = (
        p for e in here if e.section.writable for p in e.section.pieces if _VARIABLES.match(p.section)
    )
    if not is_read_only and any(variables):
        return "sram"
    if any(e.is_copy or (not e.needs_ram and e.section.writable is False) for e in extents):
        # Code and constants are also loaded into RAM, by a debugger or a boot loader.
        could_be_ram = (
            not is_read_only or region.origin in CORTEX_M_SRAM or _CODE_RAM_NAME.search(region.name)
        )
        return "sram" if named == "sram" and could_be_ram else "flash"
    if any(extent.needs_ram for extent in extents):
        # Sections that are stored elsewhere and never written may be a window on Flash.
        is_never_written = is_read_only or not any(e.section.writable for e in here)
        return "flash" if named == "flash" and is_never_written else "sram"
    return named or ("sram" if region.origin in CORTEX_M_SRAM or "w" in region.attributes else "flash")


def external_regions(regions: Iterable[RegionUse]) -> Iterator[RegionUse]:
    """Yield the regions that are not the chip's own.

    A chip's only memory of a kind counts as its own, wherever it is.
    """
    regions = list(regions)
    for region in regions:
        own = [
            r for r in regions if r.memory == region.memory and r.used and not _EXTERNAL_NAME.search(r.name)
        ]
        is_far = region.origin in CORTEX_M_EXTERNAL and not region.name.endswith("_seg")
        if own and (
            _EXTERNAL_NAME.search(region.name) or (is_far and any(r.origin < CORTEX_M_SRAM.stop for r in own))
        ):
            yield region


def end_of_banks(region: RegionUse, banks: Sequence[Bank]) -> int | None:
    """Return the end of the unbroken memory that a region starts in, or None if it starts in no bank.

    An ESP32's segments are views, not banks.
    """
    if region.name.endswith("_seg"):
        return None
    bank, end = bank_at(region.origin, banks), None
    while bank and bank.memory == region.memory:
        end = bank.addresses.stop
        bank = bank_at(end, banks)
    return end
