"""Read from an ELF what a map leaves out: which sections have content, and every symbol with its size."""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from budget.errors import BudgetError
from budget.files import MIB, read_bytes
from budget.linkmap.listing import Symbol

ELF_LIMIT = 2048 * MIB
# pyelftools does not wrap everything that a damaged header leads to.
DAMAGE = (ELFError, ConstructError, struct.error, ValueError, OverflowError, LookupError, TypeError)

_FPV4, _SINGLE_ONLY = 5, 1  # values of Arm's attributes
_LABEL, _OBJECT, _FUNCTION = 0, 1, 2


class ElfSection(NamedTuple):
    name: str
    address: int
    size: int
    allocated: bool
    executable: bool
    stored: bool
    symbols: list[Symbol]


class Elf(NamedTuple):
    path: Path
    sections: list[ElfSection]
    has_doubles: bool = False


def read_elf(path: Path) -> Elf:
    data = read_bytes(path, "ELF", ELF_LIMIT)
    fix = "Pass the linked program that was written together with the map."
    if not data.startswith(b"\x7fELF"):
        raise BudgetError("this is not an ELF file", file=path, fix=fix)
    try:
        elf = ELFFile(io.BytesIO(data))
        if elf["e_type"] == "ET_REL":
            raise BudgetError("this is an object file, not a linked program", file=path, fix=fix)
        return Elf(path, _sections(elf, data), _has_doubles(elf))
    except DAMAGE:
        raise BudgetError("the ELF is truncated or damaged", file=path, fix="Link again.") from None


def _has_doubles(elf: ELFFile) -> bool:
    """Whether any object was built for a double-precision FPU. The linker merges their Arm attributes."""
    if elf["e_machine"] != "EM_ARM":
        return False
    tags: dict[str, int] = {}
    with suppress(*DAMAGE):  # pyelftools stops at an attribute that is newer than it
        section: Any
        for section in elf.iter_sections("SHT_ARM_ATTRIBUTES"):
            for vendor in section.iter_subsections("aeabi"):
                for scope in vendor.iter_subsubsections("TAG_FILE"):
                    tags = {attribute.tag: attribute.value for attribute in scope.iter_attributes()}
    return tags.get("TAG_FP_ARCH", 0) >= _FPV4 and tags.get("TAG_ABI_HARDFP_USE") != _SINGLE_ONLY


def _sections(elf: ELFFile, data: bytes) -> list[ElfSection]:
    # Headers and symbols are unpacked here: pyelftools' objects would cost more than the whole map.
    layout = elf.structs.Elf_Shdr
    count, table = elf.num_sections(), elf["e_shoff"]
    if not count or table + count * layout.sizeof() > len(data):
        raise ValueError
    starts = range(table, table + count * layout.sizeof(), layout.sizeof())
    headers = [layout.parse(data[start : start + layout.sizeof()]) for start in starts]

    def content(index: int) -> bytes:
        return data[headers[index].sh_offset : headers[index].sh_offset + headers[index].sh_size]

    names = content(elf.get_shstrndx())
    sections = [
        ElfSection(
            string_at(names, header.sh_name),
            header.sh_addr,
            header.sh_size,
            bool(header.sh_flags & SH_FLAGS.SHF_ALLOC),
            bool(header.sh_flags & SH_FLAGS.SHF_EXECINSTR),
            header.sh_type != "SHT_NOBITS",
            [],
        )
        for header in headers
    ]
    symtab = next((index for index, header in enumerate(headers) if header.sh_type == "SHT_SYMTAB"), None)
    if symtab is not None:
        _add_symbols(elf, content(symtab), content(headers[symtab].sh_link), sections)
    return sections


def _add_symbols(elf: ELFFile, table: bytes, names: bytes, sections: list[ElfSection]) -> None:
    order = "<" if elf.little_endian else ">"
    if elf.elfclass == 32:
        rows = list(struct.iter_unpack(f"{order}IIIBxH", table))
    else:
        rows = [(n, v, s, i, x) for n, i, x, v, s in struct.iter_unpack(f"{order}IBxHQQ", table)]
    thumb = elf["e_machine"] == "EM_ARM"
    for name, value, size, info, index in rows:
        kind = info & 0xF
        named = kind in (_OBJECT, _FUNCTION) or (kind == _LABEL and size)
        if named and index < len(sections):
            address = value & ~1 if thumb and kind == _FUNCTION else value
            sections[index].symbols.append(Symbol(address, size, string_at(names, name)))


def string_at(table: bytes, offset: int) -> str:
    return table[offset : table.index(0, offset)].decode(errors="replace")
