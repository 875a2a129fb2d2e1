"""Read a relocatable object: the sections that could end up on the target, and what each refers to."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from budget.errors import BudgetError, printable
from budget.linkmap.elf_tables import (
    DAMAGE,
    FUNCTION,
    GROUP,
    MAGIC,
    NOBITS,
    OBJECT,
    REL,
    RELA,
    SYMTAB,
    ElfTables,
    Header,
)

_LOCAL, _WEAK = 0, 2
_UNDEFINED, _COMMON = 0, 0xFFF2
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_SLIM_LTO = "__gnu_lto_slim"
_CONSTRUCTORS = (".init_array", ".ctors")


@dataclass(eq=False, slots=True)
class InputSection:
    """A section of an object file, with what it refers to.

    It is compared by identity: it is a node of the graph that the linker walks.
    """

    name: str
    size: int
    alignment: int
    stored: bool
    writable: bool
    constants: tuple[bytes, ...] | None = None  # if the linker keeps one copy of each, across all files
    group: str = ""  # the signature of its COMDAT group, of which the linker keeps the first
    symbols: list[str] = field(default_factory=list)  # global ones first
    near: list["InputSection"] = field(default_factory=list)  # what it keeps alive in its own file
    far: list[str] = field(default_factory=list)  # the global symbols that it refers to

    @property
    def is_constructor(self) -> bool:
        """Whether the section is a table of static constructors."""
        return self.name.startswith(_CONSTRUCTORS)


@dataclass(eq=False, slots=True)
class ObjectFile:
    """A member of a library: its sections, and the global symbols that it defines and needs."""

    name: str
    machine: str = ""  # "EM_ARM"
    sections: list[InputSection] = field(default_factory=list)
    defines: dict[str, InputSection] = field(default_factory=dict)
    weak: set[str] = field(default_factory=set)  # those of `defines` that give way to another definition
    needs: list[str] = field(default_factory=list)  # undefined, so the linker looks for a member that has it
    is_bytecode: bool = False
    is_stripped: bool = False


class Origin(NamedTuple):
    """What an object says about how it was compiled."""

    compiler: str
    attributes: Mapping[str, int]  # Arm's build attributes: "TAG_CPU_ARCH"


def read_object(name: str, content: memoryview, library: object) -> ObjectFile:
    """Read one member of a library. `library` names that in messages.

    A member that is no object at all comes back empty, as a linker would pass over it.
    """
    data = bytes(content)
    if not data.startswith(MAGIC):
        return ObjectFile(name, is_bytecode=data.startswith(_BITCODE))
    try:
        elf = ElfTables(data)
        if elf.file.elfclass != 32:
            raise BudgetError(
                "the library is 64-bit code, which says nothing about a microcontroller",
                file=library,
                fix="Give the one that was built for your core.",
            )
        return _Reader(elf).read(name)
    except DAMAGE:
        raise _damaged(name, library) from None


def read_origin(name: str, content: memoryview, library: object) -> Origin:
    """Return the compiler and the build attributes of a member. Raises BudgetError if it is damaged."""
    try:
        elf = ElfTables(bytes(content))
        comment = dict(zip(elf.names(), elf.headers, strict=True)).get(".comment")
        compiler = bytes(elf.content(comment)).strip(b"\0").partition(b"\0")[0] if comment else b""
        return Origin(compiler.decode(errors="replace"), elf.arm_attributes())
    except DAMAGE:
        raise _damaged(name, library) from None


def _damaged(name: str, library: object) -> BudgetError:
    return BudgetError(
        "the object is truncated or damaged", file=library, place=printable(name), fix="Build it again."
    )


class _Reader:
    def __init__(self, elf: ElfTables) -> None:
        self._elf = elf
        self._sections = {
            index: self._section(header, name)
            for index, (name, header) in enumerate(zip(elf.names(), elf.headers, strict=True))
            if header.flags & SH_FLAGS.SHF_ALLOC
        }

    def read(self, name: str) -> ObjectFile:
        """Return the object, with each section joined to the sections and the symbols that it refers to."""
        file = ObjectFile(name, self._elf.machine, list(self._sections.values()))
        if not self._elf.of_type(SYMTAB):
            file.is_stripped = any(section.size for section in file.sections)
            return file
        symbols = list(self._symbols(file))
        file.is_bytecode = _SLIM_LTO in file.defines
        for index, header in enumerate(self._elf.headers):
            if header.type in (REL, RELA) and header.info in self._sections:
                self._relocate(header, symbols)
            elif header.type == GROUP:
                for number in self._words(header)[1:]:
                    if number in self._sections:
                        self._sections[number].group = symbols[header.info][0]
            elif header.flags & SH_FLAGS.SHF_LINK_ORDER and {index, header.link} <= self._sections.keys():
                # An unwinding entry lives as long as its function does.
                self._sections[header.link].near.append(self._sections[index])
        return file

    def _symbols(self, file: ObjectFile) -> Iterator[tuple[str, InputSection | None]]:
        """Yield each symbol's name, with its section if it is local, and enter the global ones in `file`."""
        local_names = []
        for name, value, size, kind, binding, index in self._elf.symbols():
            section = self._sections.get(index)
            if index == _COMMON:
                section = InputSection("COMMON", size, value or 1, stored=False, writable=True)
                file.sections.append(section)
            if binding == _LOCAL:
                if section and kind in (OBJECT, FUNCTION):
                    local_names.append((section, name))
            elif section:
                section.symbols.append(name)
                file.defines[name] = section
                if binding == _WEAK:
                    file.weak.add(name)
            elif index == _UNDEFINED and binding != _WEAK:
                file.needs.append(name)
            yield name, section if binding == _LOCAL else None
        for section, name in local_names:
            section.symbols.append(name)

    def _relocate(self, header: Header, symbols: list[tuple[str, InputSection | None]]) -> None:
        section = self._sections[header.info]
        for number in dict.fromkeys(
            info >> 8 for info in self._words(header)[1 :: 2 + (header.type == RELA)]
        ):
            name, local = symbols[number]
            if local:
                section.near.append(local)
            elif name:
                section.far.append(name)

    def _section(self, header: Header, name: str) -> InputSection:
        stored, writable = header.type != NOBITS, bool(header.flags & SH_FLAGS.SHF_WRITE)
        section = InputSection(name, header.size, header.alignment or 1, stored, writable)
        if header.flags & SH_FLAGS.SHF_MERGE and stored and (width := header.entry_size):
            content = bytes(self._elf.content(header))
            if not header.flags & SH_FLAGS.SHF_STRINGS:
                section.constants = tuple(content[at : at + width] for at in range(0, len(content), width))
            elif width == 1:
                section.constants = tuple(text + b"\0" for text in content.split(b"\0") if text)
        return section

    def _words(self, header: Header) -> tuple[int, ...]:
        return struct.unpack(f"{self._elf.order}{header.size // 4}I", self._elf.content(header))
