"""Recognise a map by its content, and hand it to the reader for its linker."""

import re
from pathlib import Path
from typing import NoReturn

from budget.errors import BudgetError
from budget.files import MIB, decode_text, read_bytes
from budget.linkmap.assemble import assemble
from budget.linkmap.image import Image
from budget.linkmap.linkers import linker_of
from budget.linkmap.listing import HEAD, truncated

MAP_LIMIT = 512 * MIB

_HOW = "Pass the map of GNU ld or LLVM lld (-Wl,-Map=FILE), armlink (--map) or IAR ILINK (--map FILE)."

_BINARIES = (
    (b"\x7fELF", "an ELF file"),
    (b"!<arch>", "a static library"),
    (b"MZ\x90", "a Windows program"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b", "a gzip file"),
)
_FOREIGN = (
    (r"(?m)^ *(TI|TMS\w+|MSP430|PRU|ARM) [\w /+-]{0,30}Linker (PC|Unix)", "a map of the TI linker"),
    (r"IAR Universal Linker|XLINK", "a map of IAR XLINK"),
    (r"SEGGER (ARM |RISC-V )?Linker", "a map of the SEGGER linker"),
    (r"Renesas Optimizing Linker", "a map of the Renesas linker"),
    (r"TASKING", "a map of the TASKING linker"),
    (r"Green Hills|(?m:^Load Map )", "a map of the Green Hills linker"),
    (r"\b(BL51|LX51|L166|L251) ", "a map of Keil's 8051 or C166 linker"),
    (r"(?m)^Link map of |^\w* ?\.\w+ section layout", "a map of the CodeWarrior linker"),
    (r"Microchip (MPLAB )?XC8|MPLINK", "a map of Microchip's 8-bit linker"),
    (r"ASxxxx Linker", "a map of the SDCC linker"),
    (r"Preferred load address is", "a map of the Microsoft linker"),
    (r"(?m)^# Path: .*\n# Arch: ", "a map of Apple's linker"),
    (r"\A *VMA +Size +Align +Out ", "a map of the mold linker"),
    (r"\A *Addr(ess)? +(Off +)?Size +(Align +)?Out ", "a map of lld before version 7, or not for ELF"),
    (r'\A\s*\{\s*"version"', "a JavaScript source map"),
    (r"\A[0-9a-f]{8,16} [A-Za-z] \w", "a symbol list from nm"),
    (r"\Aversion https://git-lfs", "a Git LFS pointer"),
    (r"(?m)^(MEMORY|SECTIONS)\s{0,9}\{", "a linker script"),
)


def read_image(map: Path, elf: Path | None = None) -> Image:
    """Read a linker map. The ELF of the same link adds static symbols, and settles what is stored."""
    text = _decode(read_bytes(map, "map", MAP_LIMIT), map)
    linker = linker_of(text) or _refuse(text, map)
    if elf is None:
        return assemble(linker, text, map, None)
    from budget.linkmap.elf import read_elf

    return assemble(linker, text, map, read_elf(elf))


def _decode(data: bytes, path: Path) -> str:
    for magic, name in _BINARIES:
        if data.startswith(magic):
            raise BudgetError(f"this is {name}, not a linker map", file=path, fix=_HOW)
    if data[4:8] == b"TFL3":
        raise BudgetError("this is a TensorFlow Lite model, not a linker map", file=path, fix=_HOW)
    text = decode_text(data)
    return text.replace("\r", "") if "\n" in text else text.replace("\r", "\n")


def _refuse(text: str, path: Path) -> NoReturn:
    """Say what the file is, if not the map of a known linker."""
    head = text[:HEAD]
    if "\nMemory map\n" in text:
        raise BudgetError("this is a map of GNU gold, which is not supported", file=path, fix=_HOW)
    for pattern, name in _FOREIGN:
        if re.search(pattern, head):
            raise BudgetError(f"this is {name}, which is not supported", file=path, fix=_HOW)
    if re.search(r"Archive member included|Discarded input sections|Memory Configuration", head):
        raise truncated(text, path, "its memory configuration")
    raise BudgetError("this is not a linker map of any known format", file=path, fix=_HOW)
