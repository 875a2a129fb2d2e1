"""The tables of an ELF file: its sections, its symbols and Arm's build attributes.

pyelftools reads the file's header. The tables are unpacked here: it takes nine times as long for the
symbols of a firmware, and its reader of attributes never ends on some damaged ones.
"""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from budget.cores import fpu_of
from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes

MAGIC = b"\x7fELF"
# pyelftools does not wrap everything that a damaged header leads to.
DAMAGE = (ELFError, ConstructError, struct.error, ValueError, OverflowError, LookupError, TypeError)
SYMTAB, RELA, NOBITS, REL, INIT_ARRAY, GROUP = 2, 4, 8, 9, 14, 17  # types of section
LABEL, OBJECT, FUNCTION = 0, 1, 2  # types of symbol

_LOAD = 1  # the type of a segment that is loaded
_LONGEST_NAME, _MOST_SEGMENTS = 65_536, 64
_ARM_ATTRIBUTES = 0x7000_0003
_TAGS = {
    6: "TAG_CPU_ARCH",
    7: "TAG_CPU_ARCH_PROFILE",
    10: "TAG_FP_ARCH",
    26: "TAG_ABI_ENUM_SIZE",
    27: "TAG_ABI_HARDFP_USE",
    30: "TAG_ABI_OPTIMIZATION_GOALS",
}
_OF_THE_FILE = re.compile(rb"aeabi\0\x01(....)", re.DOTALL)
# A tag with a text, or one with a number. Those above come before any that is longer.
_ATTRIBUTE = re.compile(rb"[\x04\x05\x43][^\0]*\0|\x40\0|([\x06-\x1f])([\0-\x7f])")


class Header(NamedTuple):
    """A row of the table of sections. Its `name` is an offset into the table of names."""

    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class ElfTables:
    """A reader of the tables in an ELF file's bytes. Any method may raise one of `DAMAGE`."""

    def __init__(self, data: bytes) -> None:
        self.data, self.file = data, ELFFile(io.BytesIO(data))
        self.machine = str(self.file["e_machine"])  # "EM_ARM"
        self.order = "<" if self.file.little_endian else ">"
        layout = struct.Struct(self.order + ("10I" if self.file.elfclass == 32 else "IIQQQQIIQQ"))
        table = self._slice(self.file["e_shoff"], self.file.num_sections() * layout.size)
        self.headers = list(map(Header._make, layout.iter_unpack(table)))

    def names(self) -> list[str]:
        """Return the name of each section, in the order of `headers`."""
        table = bytes(self.content(self.headers[self.file.get_shstrndx()]))
        return [_string_at(table, header.name) for header in self.headers]

    def of_type(self, kind: int) -> list[Header]:
        """Return the headers of the sections of one type, such as `SYMTAB`."""
        return [header for header in self.headers if header.type == kind]

    def content(self, header: Header) -> memoryview:
        """Return a section's bytes, which are empty for one that the file does not store, such as .bss."""
        return memoryview(b"") if header.type == NOBITS else self._slice(header.offset, header.size)

    def symbols(self) -> Iterator[tuple[str, int, int, int, int, int]]:
        """Yield each symbol's name, value, size, type, binding and section. A stripped file has none."""
        for table in self.of_type(SYMTAB)[:1]:
            names, content = bytes(self.content(self.headers[table.link])), self.content(table)
            if self.file.elfclass == 32:
                rows = struct.iter_unpack(f"{self.order}IIIBxH", content)
            else:
                wide = struct.iter_unpack(f"{self.order}IBxHQQ", content)
                rows = ((name, value, size, info, index) for name, info, index, value, size in wide)
            for name, value, size, info, index in rows:
                yield _string_at(names, name), value, size, info & 0xF, info >> 4, index

    def loaded_segments(self) -> Iterator[tuple[int, int, int]]:
        """Yield each loaded segment's offset in the file, the address at which it is stored, and its size."""
        layout = self.order + ("II4xII" if self.file.elfclass == 32 else "I4xQ8xQQ")
        for index in range(min(self.file["e_phnum"], _MOST_SEGMENTS)):
            row = self.file["e_phoff"] + index * self.file["e_phentsize"]
            kind, offset, address, size = struct.unpack_from(layout, self.data, row)
            if kind == _LOAD:
                yield offset, address, size

    def address(self, value: int, kind: int) -> int:
        """Return the address of a symbol, from its value and its type.

        The value of a Thumb function has its lowest bit set.
        """
        return value & ~1 if kind == FUNCTION and self.machine == "EM_ARM" else value

    def arm_attributes(self) -> dict[str, int]:
        """Return those of Arm's build attributes that `_TAGS` names. A file for another machine has none."""
        sections = self.of_type(_ARM_ATTRIBUTES) if self.machine == "EM_ARM" else []
        text = bytes(self.content(sections[0])) if sections else b""
        tags: dict[str, int] = {}
        if found := _OF_THE_FILE.search(text):
            end = found.start(1) - 1 + struct.unpack(f"{self.order}I", found[1])[0]
            while found := _ATTRIBUTE.match(text, found.end(), end):
                if found[1] and found[1][0] in _TAGS:
                    tags[_TAGS[found[1][0]]] = found[2][0]
        return tags

    def has_doubles(self) -> bool:
        """Whether the code is for an FPU with double precision. A linker merges its objects' attributes."""
        return fpu_of(self.arm_attributes()) in ("fpv4-d16", "fpv5-d16")

    def _slice(self, offset: int, size: int) -> memoryview:
        if offset + size > len(self.data):
            raise ValueError
        return memoryview(self.data)[offset : offset + size]


@contextmanager
def linked_program(path: Path, fix: str) -> Iterator[ElfTables]:
    """Open a linked ELF, and yield its tables. Within the block, damage becomes a `BudgetError`.

    `fix` is the advice for a file of another kind.
    """
    data = read_bytes(path, "ELF", LIBRARY_LIMIT)
    if not data.startswith(MAGIC):
        raise BudgetError("this is not an ELF file", file=path, fix=fix)
    try:
        elf = ElfTables(data)
        if elf.file["e_type"] == "ET_REL":
            raise BudgetError("this is an object file, not a linked program", file=path, fix=fix)
        yield elf
    except DAMAGE:
        raise BudgetError("the ELF is truncated or damaged", file=path, fix="Link again.") from None


def _string_at(table: bytes, offset: int) -> str:
    return table[offset : table.index(0, offset, offset + _LONGEST_NAME)].decode(errors="replace")
