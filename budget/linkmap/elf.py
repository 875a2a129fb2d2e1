"""Read from an ELF what a map leaves out: which sections have content, and every symbol with its size."""

from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from budget.cores import fpu_of
from budget.linkmap.elf_tables import FUNCTION, LABEL, NOBITS, OBJECT, linked_program
from budget.linkmap.listing import Symbol


class ElfSection(NamedTuple):
    name: str
    address: int
    size: int
    allocated: bool
    executable: bool
    stored: bool
    symbols: list[Symbol]
    content: memoryview


class Elf(NamedTuple):
    path: Path
    sections: list[ElfSection]
    has_doubles: bool = False


def read_elf(path: Path) -> Elf:
    with linked_program(path, "Pass the linked program that was written together with the map.") as elf:
        sections = [
            ElfSection(
                name,
                header.address,
                header.size,
                bool(header.flags & SH_FLAGS.SHF_ALLOC),
                bool(header.flags & SH_FLAGS.SHF_EXECINSTR),
                header.type != NOBITS,
                [],
                elf.content(header),
            )
            for name, header in zip(elf.names(), elf.headers, strict=True)
        ]
        for name, value, size, kind, _, index in elf.symbols():
            if (kind in (OBJECT, FUNCTION) or (kind == LABEL and size)) and index < len(sections):
                sections[index].symbols.append(Symbol(elf.address(value, kind), size, name))
        # The linker merges the attributes of all the objects.
        tags = elf.arm_attributes()
    return Elf(path, sections, has_doubles=fpu_of(tags) in ("fpv4-d16", "fpv5-d16"))
