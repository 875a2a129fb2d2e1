"""Rules on addresses: the image and the stack have to lie where the board has memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.config.board import Board
from budget.cores import CORES
from budget.firmware.state import Firmware, Link
from budget.records.limits import Failure, Finding, Unverified
from budget.records.link import Memory, RegionUse
from budget.report.wording import MEMORY_NAMES
from budget.rules.views import Place, place_of
from budget.units import format_bytes

if TYPE_CHECKING:  # a command without a link does not wait for these packages
    from budget.footprint.regions import Span
    from budget.linkmap.image import Section

# The input sections of ordinary code and data, and of the vectors. armlink calls code i.NAME.
_ORDINARY = re.compile(r"\.(text|s?rodata|s?data|s?bss|isr_vector|vectors|intvec)\b|i\.|RESET$|COMMON$")
_SYSTEM = 0xE000_0000  # no memory lies above this, so scripts put there what is never loaded
_CORRECT = "Name the right board, or correct the linker script or the board's banks."


def within_board(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link whose code, data, model, arena or stack lies at an address where the board has no memory.

    A region that starts in a bank is held to its end by `fits_regions`. An ESP32's segments are views,
    and an SDK that describes the board has also written the linker script for it.
    """
    link, board = firmware.link, firmware.config.board
    if (
        not (link and board and board.banks)
        or board.chip
        or board.is_from_build
        or link.layout.is_boot_loaded
    ):
        return
    strays = [r for r in link.layout.regions if r.name not in link.layout.bank_ends]
    for region in (each for each in strays if _is_mapped(board, each.memory)):
        if finding := _of_region(region, link, board):
            yield finding
    if board.bank("sram") and (top := _stack_top(link)) and (finding := _of_stack(top, link, board)):
        yield finding


def unknown_memory(region: RegionUse, board: Board) -> Unverified:
    """Return the doubt about a region that is in use, and that is none of the board's banks."""
    fault = f"Region {region.name} is in use, and {board.name} has no such memory."
    fix = "If yours has, add it to the board's banks in budget.yaml."
    return Unverified("memory-unknown", fault, fix, subject=region.name)


def _is_mapped(board: Board, memory: Memory) -> bool:
    """Whether the board gives the address of all its memory of this kind, and not only its size."""
    origins = [bank.origin for bank in board.banks if bank.memory == memory]
    return bool(origins) and None not in origins


def _of_region(region: RegionUse, link: Link, board: Board) -> Finding | None:
    outside: list[tuple[Place, int, Section]] = [
        (place, address, span.section)
        for span in link.spans
        if span.section and (span.region, span.memory) == (region.name, region.memory)
        for address in _ends(span)
        if address < _SYSTEM and (place := place_of(address, board)) != "own"
    ]
    for place, address, section in outside:
        if place == "nowhere" and _is_vital(section, link):
            fault = f"Section {section.name} is linked for {address:#010x}, where {board.name} has no memory."
            fix = f"{_extent(board, region.memory)} {_CORRECT}"
            return Failure("bank-overflow", fault, fix, memory=region.memory)
    # What lies in no region of the script may be a table for the host's tools, which is never loaded.
    is_declared = any(each.name == region.name for each in link.image.regions)
    if any(is_declared or _is_vital(section, link) for _, _, section in outside):
        return unknown_memory(region, board)
    return None


def _ends(span: Span) -> tuple[int, ...]:
    """Return the addresses of a span's first and last byte. What only fills a region needs no end."""
    assert span.section
    stored = span.section.load_address
    shift = stored - span.section.address if span.is_copy and stored is not None else 0
    return (span.start + shift,) if span.fillers else (span.start + shift, span.end - 1 + shift)


def _is_vital(section: Section, link: Link) -> bool:
    """Whether the firmware cannot run its models without this section."""
    from budget.linkmap.listing import reservation

    arrays = (*link.footprint.models, *link.footprint.arenas)
    return (
        reservation(section.name) == "stack"
        or any(section.address <= array.address < section.end for array in arrays)
        or any(piece.object and _ORDINARY.match(piece.section) for piece in section.pieces)
    )


def _of_stack(top: int, link: Link, board: Board) -> Finding | None:
    region = next((r for r in link.layout.all if 0 < top - r.origin <= (r.length or 0)), None)
    if not _is_mapped(board, "sram"):
        # Wherever its RAM starts, the region cannot reach farther than all of it.
        size = board.capacity("sram")
        if not region or region.external or region.memory != "sram" or top - region.origin <= size:
            return None
        reach = f"The stack starts {format_bytes(top - region.origin)} into {region.name}"
        fault = f"{reach}, and {board.name} has {format_bytes(size)} of SRAM."
        return Failure("bank-overflow", fault, _CORRECT, memory="sram")
    place = place_of(top - 1, board)
    if place == "nowhere":
        fault = f"The stack starts at {top:#010x}, where {board.name} has no memory."
        return Failure("bank-overflow", fault, f"{_extent(board, 'sram')} {_CORRECT}", memory="sram")
    return unknown_memory(region, board) if place == "external" and region else None


def _stack_top(link: Link) -> int | None:
    """Return where the main stack starts: by the vector table, else by a symbol of the ELF or of the map."""
    from budget.linkmap.assignments import assignments, stack_top

    if not link.program:
        return stack_top(assignments(link.image))
    from budget.emulate.finished.boot.image import vector_table
    from budget.linkmap.flash_image import read_program

    program = read_program(link.program, link.image.path if link.is_flash_image else None)
    vectors = vector_table(program) if program.core in CORES else None
    # A table is known by its shape, which a structure may have too in a firmware that has no table.
    starts = {section.load_address for section in link.image.sections}
    starts |= {address for name, address in program.addresses.items() if "vector" in name.lower()}
    if vectors is None or vectors not in starts:
        return stack_top({**assignments(link.image), **program.addresses})
    table = next(each for each in program.stored if 0 <= vectors - each.address < each.size)
    return int.from_bytes(table.content[vectors - table.address :][:4], "little")


def _extent(board: Board, memory: Memory) -> str:
    ranges = (bank.addresses for bank in board.banks if bank.memory == memory)
    where = " and ".join(f"from {each.start:#010x} to {each.stop:#010x}" for each in ranges)
    return f"Its {MEMORY_NAMES[memory]} lies {where}."
