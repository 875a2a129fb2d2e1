"""A linked program, as any linker's map describes it."""

from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from budget.symbols import plain_name

LTO = "(LTO)"  # stands for the temporary objects of link-time optimisation, whose names change every build


class Kind(StrEnum):
    """Where a piece's bytes came from."""

    INPUT = "input"  # an object file
    PADDING = "padding"  # alignment, or space that the linker script sets aside
    LINKER = "linker"  # veneers, tables and constants that the linker wrote
    POOL = "pool"  # merged strings and constants whose contributors the map does not name
    UNLISTED = "unlisted"  # inside a section, but on no row of the map


class Piece(NamedTuple):
    """A run of bytes with one origin. A tuple, because a large map has a hundred thousand."""

    address: int
    size: int
    section: str = ""  # the input section
    archive: str = ""  # empty for a loose object
    object: str = ""
    symbol: str = ""  # mangled or not, as the map or the ELF gives it
    kind: Kind = Kind.INPUT
    aliases: tuple[str, ...] = ()  # other symbols at the same address


class Section(NamedTuple):
    """An output section that takes memory on the target. Its pieces cover it exactly, in order."""

    name: str
    address: int
    size: int
    load_address: int | None  # where its content is stored; None if it has none (.bss, NOLOAD)
    writable: bool | None  # None where the names in the map do not tell
    pieces: tuple[Piece, ...]
    fillers: frozenset[int] = frozenset()  # the addresses of padding that takes whatever room is left
    content: memoryview | None = None  # what is stored, if the ELF was given
    twins: Mapping[int, tuple[Piece, ...]] = {}  # by a piece's address, all the files that put its bytes in

    @property
    def end(self) -> int:
        """The first run address after the section."""
        return self.address + self.size


class Region(NamedTuple):
    """A range of memory that the linker script names."""

    name: str
    origin: int
    length: int | None  # None where the map gives no bound
    attributes: str = ""  # GNU ld's "xrw"

    def holds(self, address: int) -> bool:
        """Whether the address lies in the region. One without a length holds all from its origin on."""
        return self.origin <= address and not self.overflows(address + 1)

    def overflows(self, end: int) -> bool:
        """Whether something that ends at this address runs past the region's end, if it has one."""
        return self.length is not None and end > self.origin + self.length


class Reference(NamedTuple):
    """One file's use of a symbol: `user` refers to `symbol`, which `provider` defines.

    Files are spelt as by `file_name`.
    """

    provider: str
    symbol: str
    user: str  # empty for the command line or the linker script


class References(NamedTuple):
    """Who refers to whom, as far as the map says."""

    inclusions: tuple[Reference, ...] = ()  # the reference that pulled each archive member in
    uses: tuple[Reference, ...] = ()  # the cross-reference table


class TensorLayout(NamedTuple):
    """The TfLiteTensor that one compilation unit was compiled with."""

    source: str  # the unit's file, without its folder; empty if that was not found
    static_memory: bool  # it is the structure of TF_LITE_STATIC_MEMORY


class Image(Struct, frozen=True):
    """Everything that a map, and the ELF beside it, say about a link."""

    path: Path
    linker: str
    regions: tuple[Region, ...]  # empty where the map lists none
    sections: tuple[Section, ...]
    # The tables are a third of a map and only `why` reads them, so they are parsed on request.
    references: Callable[[], References] = References
    discards: bool | None = None  # whether unused sections were removed; None where the map cannot show it
    counts_gaps: bool = True  # whether the linker's own totals include the gaps between sections
    sizes_symbols: bool = True  # if not, a symbol is taken to run to the next one
    notes: tuple[str, ...] = ()
    text: str = ""  # of the map
    lists_discards: bool = False  # whether the map names every section of a file, kept or not
    cross_reference_hint: str = ""  # how to have the linker list who refers to what
    has_doubles: bool = False  # the ELF shows code for a double-precision FPU
    # As far as the ELF's debug information shows them. That is large, so it is searched on request.
    tensor_layouts: Callable[[], tuple[TensorLayout, ...]] = tuple

    def pieces(self) -> Iterator[Piece]:
        """Return an iterator over the pieces of every section, in the sections' order."""
        return chain.from_iterable(section.pieces for section in self.sections)

    def symbols(self) -> set[str]:
        """Return the name of every symbol that is linked, aliases included."""
        return {name for piece in self.pieces() for name in (piece.symbol, *piece.aliases) if name}

    def read(self, address: int, size: int) -> memoryview | None:
        """Return up to `size` initial bytes at a run address. None if no ELF shows any to be there."""
        holding = (s for s in self.sections if s.content is not None and s.address <= address < s.end)
        return next((s.content and s.content[address - s.address :][:size] for s in holding), None)

    def defines(self, name: str) -> bool:
        """Whether a symbol with this plain name is linked."""
        last = name.rpartition("::")[2]
        return any(last in piece.symbol and plain_name(piece.symbol) == name for piece in self.pieces())

    def mentions(self, name: str) -> bool:
        """Whether the map has this name anywhere, be it only among what the linker discarded."""
        return name in self.text


def file_name(archive: str, member: str) -> str:
    """Return an input file's name as GNU ld spells it: `libc.a(printf.o)`, or the path of a loose object."""
    return f"{archive}({member})" if archive else member
