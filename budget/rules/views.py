"""What a chip has at the addresses that its banks leave out: second views, small memories, external buses."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from budget.config.board import Board
from budget.records.link import RegionUse
from budget.units import KIB

Place = Literal["own", "external", "nowhere"]

_MIB = KIB * KIB
_SRAM, _STM32_FLASH = 0x2000_0000, 0x0800_0000
_SECURE = 0x1000_0000  # the bit of an address that TrustZone's two views differ in


class _Window(NamedTuple):
    """A range of addresses. It is a second view of those from `shows` on, or else a memory of its own."""

    start: int
    length: int
    shows: int | None = None
    place: Place = "own"


def _bus(start: int, mib: int) -> _Window:
    return _Window(start, mib * _MIB, place="external")


# By the start of a catalogue board's name.
_WINDOWS: dict[str, tuple[_Window, ...]] = {
    "stm32": (_Window(0x1FF0_0000, _MIB),),  # system memory, OTP and option bytes
    "stm32f407": (_Window(0x4002_4000, 4 * KIB),),  # backup SRAM, as on the next three
    "stm32f446": (_Window(0x4002_4000, 4 * KIB),),
    "stm32f7": (_Window(0x4002_4000, 4 * KIB), _Window(0x20_0000, 2 * _MIB, _STM32_FLASH)),
    "stm32h7": (_Window(0x3880_0000, 4 * KIB), _Window(0x1000_0000, 288 * KIB, 0x3000_0000)),
    "stm32l4r5": (_Window(0x1000_0000, 64 * KIB, 0x2003_0000),),
    "stm32u5": (
        _Window(0x0BF9_0000, 128 * KIB),  # system memory and OTP
        _Window(0x0C00_0000, 4 * _MIB, _STM32_FLASH),
        _Window(_SRAM | _SECURE, 256 * _MIB, _SRAM),
        _Window(0x4003_6400, 2 * KIB),  # backup SRAM, in both views
        _Window(0x4003_6400 | _SECURE, 2 * KIB),
    ),
    "nrf52": (_Window(0x80_0000, 256 * KIB, _SRAM), _Window(0x1000_1000, 4 * KIB)),  # code RAM, and the UICR
    "nrf52840": (_bus(0x1200_0000, 128),),
    "nrf5340": (_Window(0xFF_8000, 4 * KIB), _bus(0x1000_0000, 256)),
    "samd51": (_Window(0x80_4000, 512), _Window(0x4700_0000, 8 * KIB), _bus(0x0400_0000, 16)),
    "rp2040": (
        *(_Window(start, 16 * _MIB, 0x1000_0000) for start in (0x1100_0000, 0x1200_0000, 0x1300_0000)),
        _Window(0x1500_0000, 16 * KIB),  # the cache, as RAM
        _Window(0x2100_0000, 256 * KIB, _SRAM),
        _Window(0x5010_0000, 4 * KIB),  # the RAM of the USB controller
    ),
    "rp2350": (
        _bus(0x1100_0000, 16),
        _Window(0x13FF_C000, 16 * KIB),
        *(_Window(start, 32 * _MIB, 0x1000_0000) for start in (0x1400_0000, 0x1C00_0000)),
        _Window(0x5010_0000, 4 * KIB),
    ),
    "apollo3": (_bus(0x0400_0000, 64), _bus(0x5100_0000, 48)),
    "apollo4": (_bus(0x1400_0000, 192),),
    "imxrt1062": (_Window(0, 512 * KIB, _SRAM),),  # the ITCM's share of the FlexRAM
    "corstone300": (
        _Window(0, 256 * _MIB, _SECURE),
        _Window(_SRAM, 256 * _MIB, _SRAM | _SECURE),
        _bus(0x2800_0000, 8),
        _bus(0x2800_0000 | _SECURE, 8),
    ),
}


def place_of(address: int, board: Board) -> Place:
    """Say whether an address is in a board's own memory, where external memory may be, or in neither."""
    from budget.footprint.memories import CORTEX_M_EXTERNAL  # only a link has use for that package

    if _is_in_bank(address, board):
        return "own"
    for start, length, shows, place in _windows(board):
        if 0 <= address - start < length and (shows is None or _is_in_bank(shows + address - start, board)):
            return place
    return "external" if address in CORTEX_M_EXTERNAL else "nowhere"


def with_twins(regions: tuple[RegionUse, ...] | None, board: Board | None) -> tuple[RegionUse, ...] | None:
    """Return the regions. One that lies in a second view of another's memory names that other."""
    if not (regions and board):
        return regions
    return tuple(replace(r, view_of=r.view_of or next(_twins(r, regions, board), "")) for r in regions)


def _twins(view: RegionUse, regions: tuple[RegionUse, ...], board: Board) -> Iterator[str]:
    for start, length, shows, _ in _windows(board):
        if shows is not None and 0 <= view.origin - start < length:
            first = shows + view.origin - start
            end = first + (view.length or view.used)
            yield from (r.name for r in regions if r.origin < end and first < r.origin + (r.length or r.used))


def _is_in_bank(address: int, board: Board) -> bool:
    return any(address in bank.addresses for bank in board.banks)


def _windows(board: Board) -> Iterator[_Window]:
    part, flash = board.part, board.bank("flash")
    for family, windows in _WINDOWS.items():
        if part.startswith(family):
            yield from windows
    # An STM32 shows its Flash at 0 to boot from, as may a chip that the catalogue does not have.
    if flash and flash.origin and (part.startswith("stm32") or not part) and not _is_in_bank(0, board):
        yield _Window(0, flash.length, flash.origin)
