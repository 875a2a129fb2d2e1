"""Read a linked program so that it can be run: its memory and its symbols."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from budget.linkmap.elf import read_elf
from budget.linkmap.listing import Symbol


class Segment(NamedTuple):
    address: int
    size: int  # what `content` leaves over is zero
    content: bytes
    writable: bool


class Executable(NamedTuple):
    segments: tuple[Segment, ...]
    addresses: Mapping[str, int]  # by symbol, without the Thumb bit
    functions: tuple[Symbol, ...]  # by address


def read_executable(path: Path) -> Executable:
    sections = [section for section in read_elf(path).sections if section.allocated]
    with path.open("rb") as stream:
        segments = tuple(
            Segment(part["p_vaddr"], part["p_memsz"], part.data(), bool(part["p_flags"] & P_FLAGS.PF_W))
            for part in ELFFile(stream).iter_segments("PT_LOAD")
            if part["p_memsz"]
        )
    functions = (symbol for section in sections if section.executable for symbol in section.symbols)
    return Executable(
        segments,
        {symbol.name: symbol.address for section in sections for symbol in section.symbols},
        tuple(sorted(functions, key=lambda symbol: (symbol.address, symbol.size))),
    )
