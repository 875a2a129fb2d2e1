"""A program that baking has linked: where each input section lies, whose it is, and what it refers to."""

import bisect
import itertools
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from budget.emulate.library.build import Recipe, link
from budget.linkmap.elf_tables import FUNCTION, OBJECT, REL, linked_program
from budget.linkmap.executable import read_executable, symbol_at
from budget.linkmap.image import Kind
from budget.linkmap.listing import Symbol
from budget.linkmap.reader import read_image
from budget.symbols import plain_name

_LOCAL, _GLOBAL = 0, 1


class Extent(NamedTuple):
    """An input section, which with -ffunction-sections is one function or one variable."""

    start: int
    end: int
    name: str
    file: str  # the name of its archive, or of its object if that is in none
    is_writable: bool
    member: str = ""  # of that archive


class Relocation(NamedTuple):
    """A place in the program that the linker has filled in with an address."""

    address: int
    kind: int  # one of Arm's R_ARM_ numbers
    symbol: int  # its index in the ELF


class Linked:
    """A program with the user's library, linked at chosen addresses and with its relocations kept."""

    def __init__(
        self, recipe: Recipe, objects: Sequence[Path], elf: Path, code: int, data: int, *options: str
    ) -> None:
        map_file = elf.with_suffix(".map")
        starts = f"-Wl,--section-start=.text={code:#x},--section-start=.data={data:#x}"
        link(recipe, objects, elf, starts, "-Wl,--emit-relocs,-S", "-Xlinker", f"-Map={map_file}", *options)
        self.program, self.code, self.data = read_executable(elf), code, data
        self.extents = sorted(_extents(map_file))
        self._archives = {recipe.library.name, *(path.name for path in objects if path.suffix == ".a")}
        own = {path.name for path in objects[1:]}  # the first is the package's
        self.own_variables = [extent for extent in self.extents if extent.is_writable and extent.file in own]
        with linked_program(elf, "") as tables:
            table = [
                (
                    Symbol(tables.address(value, kind), size, name),
                    binding,
                    section and kind in (FUNCTION, OBJECT),
                )
                for name, value, size, kind, binding, section in tables.symbols()
            ]
            rows = (
                row for each in tables.of_type(REL) for row in struct.iter_unpack("<II", tables.content(each))
            )
            self._relocations = sorted(Relocation(at, info & 0xFF, info >> 8) for at, info in rows)
        # By their index, as a relocation names them.
        self.public_symbols = {
            i: symbol for i, (symbol, binding, is_sized) in enumerate(table) if is_sized and binding != _LOCAL
        }
        self.public = tuple(sorted(self.public_symbols.values()))
        self.strong = {symbol.name for symbol, binding, _ in table if binding == _GLOBAL}

    @property
    def flash(self) -> int:
        """The bytes that it stores."""
        return sum(len(segment.content) for segment in self.program.segments)

    def extent_at(self, address: int) -> Extent | None:
        """Return the input section that holds an address."""
        index = bisect.bisect_right(self.extents, address, key=lambda extent: extent.start) - 1
        return self.extents[index] if index >= 0 and address < self.extents[index].end else None

    def variable_at(self, address: int) -> str:
        """Return the name of the variable at an address, for a message."""
        symbol = symbol_at(self.program.objects, address)
        return plain_name(symbol.name) if symbol else "a static variable"

    def is_from_library(self, address: int) -> bool:
        """Whether an address lies in TFLM's library, or in another archive that the settings name."""
        extent = self.extent_at(address)
        return extent is not None and extent.file in self._archives

    def relocations(self, start: int, end: int) -> list[Relocation]:
        """Return the relocations within a range, in order."""
        first, last = (bisect.bisect_left(self._relocations, (address,)) for address in (start, end))
        return self._relocations[first:last]


def _extents(map_file: Path) -> Iterator[Extent]:
    for section in read_image(map_file).sections:
        pieces = (piece for piece in section.pieces if piece.size and piece.kind == Kind.INPUT)
        for (name, archive, member), group in itertools.groupby(
            pieces, lambda p: (p.section, p.archive, p.object)
        ):
            own = list(group)
            file = (archive or member).replace("\\", "/").rpartition("/")[2]
            is_writable = section.name in (".data", ".bss")
            yield Extent(own[0].address, own[-1].address + own[-1].size, name, file, is_writable, member)
