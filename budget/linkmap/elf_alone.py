"""Describe a link from its ELF alone, which names no regions and does not say what file a symbol is from."""

from collections.abc import Iterator
from pathlib import Path

from elftools.elf.constants import SH_FLAGS

from budget.errors import BudgetError
from budget.linkmap.assemble import assemble
from budget.linkmap.elf import read_elf
from budget.linkmap.elf_tables import FUNCTION, LABEL, NOBITS, OBJECT, ElfTables, Header, linked_program
from budget.linkmap.image import Image, Kind, Piece
from budget.linkmap.listing import BUS_PLACEHOLDER, NO_FILE, Linker, ListedSection, Listing, reservation

_NOTE = (
    "There is no map, so bytes are attributed by their symbols alone, and the toolchain's libraries count "
    "as the application. A heap counts in full, even if it only fills what is left. The linker script's "
    "regions, and limits on code by component, need the map."
)


def read_elf_alone(path: Path) -> Image:
    """Return the link that an ELF shows, with a piece for each symbol. A stripped ELF is an error."""
    with linked_program(path, "Pass the linked program, or its map.") as elf:
        symbols: dict[int, list[Piece]] = {}
        for name, value, size, kind, _, index in elf.symbols():
            if size and kind in (LABEL, OBJECT, FUNCTION) and 0 < index < len(elf.headers):
                section = ".text" if kind == FUNCTION else _data_section(elf.headers[index])
                piece = Piece(elf.address(value, kind), size, section, object=NO_FILE, symbol=name)
                symbols.setdefault(index, []).append(piece)
        sections = list(_sections(elf, symbols))
    if not (symbols and sections):
        fix = "Pass the ELF as the linker wrote it, or give its map too."
        raise BudgetError("the ELF has no symbols, so nothing shows what it holds", file=path, fix=fix)
    linker = Linker(
        name="unknown (no map)",
        recognises=bool,
        read=lambda text, file: Listing((), sections, notes=(_NOTE,)),
        cross_reference_hint="An ELF has no cross references.",
        knows_storage=True,
    )
    names = "\n".join(piece.symbol for pieces in symbols.values() for piece in pieces)
    return assemble(linker, names, path, read_elf(path))


def _data_section(header: Header) -> str:
    """Return the usual name of the input section for a variable of this output section."""
    if header.type == NOBITS:
        return ".bss"
    return ".data" if header.flags & SH_FLAGS.SHF_WRITE else ".rodata"


def _sections(elf: ElfTables, symbols: dict[int, list[Piece]]) -> Iterator[ListedSection]:
    segments = list(elf.loaded_segments())
    for index, (name, header) in enumerate(zip(elf.names(), elf.headers, strict=True)):
        is_allocated, address = bool(header.flags & SH_FLAGS.SHF_ALLOC), header.address
        # A stack or heap is often set aside by a section that is not allocated.
        if not (header.size and (is_allocated or (address and reservation(name)))):
            continue
        if BUS_PLACEHOLDER.match(name) or name == ".tbss":  # a template for threads takes no memory either
            continue
        named = sorted(symbols.get(index, ()), key=lambda piece: piece.size)
        # What no symbol covers. Each of these ends where the next piece starts.
        starts = (address, *(piece.address + piece.size for piece in named))
        rest = Piece(0, header.size, name, object=NO_FILE)
        if reservation(name):
            rest = Piece(0, header.size, kind=Kind.PADDING)
        is_stored = is_allocated and header.type != NOBITS
        offset = header.offset
        places = (at + offset - start for start, at, size in segments if start <= offset < start + size)
        yield ListedSection(
            name=name,
            address=address,
            size=header.size,
            load_address=next(places, address) if is_stored else address,
            pieces=[*(rest._replace(address=start) for start in starts), *named],
            stored=is_stored,
            writable=_is_writable(header, named),
        )


def _is_writable(header: Header, named: list[Piece]) -> bool | None:
    """Whether a section has to lie in RAM, or None if that is not known.

    The flag alone does not tell: tables of constructors have it, and pass it on to a section in Flash.
    """
    if header.flags & SH_FLAGS.SHF_EXECINSTR or (
        header.type != NOBITS and not header.flags & SH_FLAGS.SHF_WRITE
    ):
        return False
    return True if header.type == NOBITS and named else None
