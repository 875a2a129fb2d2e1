"""Read from an ELF what a map leaves out: which sections have content, and every symbol with its size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from budget.linkmap.elf_tables import FUNCTION, LABEL, NOBITS, OBJECT, linked_program
from budget.linkmap.image import TensorLayout
from budget.linkmap.listing import Symbol
from budget.linkmap.tensor_layouts import tensor_layouts


class ElfSection(NamedTuple):
    """A section of a linked program, with its symbols. It is `stored` if the file holds its content."""

    name: str
    address: int
    size: int
    allocated: bool
    executable: bool
    stored: bool
    symbols: list[Symbol]
    content: memoryview


class Elf(NamedTuple):
    """What a linked program adds to its map. `has_doubles` says that it is for a double-precision FPU."""

    path: Path
    sections: list[ElfSection]
    has_doubles: bool = False
    tensor_layouts: Callable[[], tuple[TensorLayout, ...]] = tuple


def read_elf(path: Path) -> Elf:
    """Return every section of a linked program, each with its functions, its objects and its sized labels."""
    with linked_program(path, "Pass the linked program that was written together with the map.") as elf:
        sections = [
            ElfSection(
                name=name,
                address=header.address,
                size=header.size,
                allocated=bool(header.flags & SH_FLAGS.SHF_ALLOC),
                executable=bool(header.flags & SH_FLAGS.SHF_EXECINSTR),
                stored=header.type != NOBITS,
                symbols=[],
                content=elf.content(header),
            )
            for name, header in zip(elf.names(), elf.headers, strict=True)
        ]
        for name, value, size, kind, _, index in elf.symbols():
            if (kind in (OBJECT, FUNCTION) or (kind == LABEL and size)) and index < len(sections):
                sections[index].symbols.append(Symbol(elf.address(value, kind), size, name))
        has_doubles = elf.has_doubles()
    return Elf(path, sections, has_doubles, partial(tensor_layouts, elf))
