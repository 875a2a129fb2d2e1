"""Turn a listing into an Image: every section covered exactly, and cut at its symbols."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from budget.errors import BudgetError
from budget.linkmap.image import Image, Kind, Piece, Section
from budget.linkmap.listing import Linker, ListedSection, Symbol, reservation
from budget.linkmap.storage import settle, settle_known

if TYPE_CHECKING:
    from budget.linkmap.elf import Elf

_ROUND = 256
_ALIGNMENT = 32  # a smaller hole is padding, whether or not the map lists it


def assemble(linker: Linker, text: str, path: Path, elf: "Elf | None") -> Image:
    """Read a map's text with its linker's reader, and return the link with what the ELF adds, if given."""
    listing = linker.read(text, path)
    listed, notes = (settle_known if linker.knows_storage else settle)(listing, path, elf)
    if not listed:
        raise BudgetError(
            "the map places nothing in memory",
            file=path,
            fix="Check that the link has inputs and an entry point.",
        )
    exact: list[Symbol] = []
    if elf and linker.knows_storage:
        exact = [symbol for each in elf.sections if each.allocated for symbol in each.symbols]
    shared = _Symbols((*listing.symbols, *exact))
    hole = Kind.UNLISTED if linker.lists_padding else Kind.PADDING
    sections = []
    for section in listed:
        symbols = _Symbols(section.symbols) if section.symbols else shared
        pieces = tuple(symbols.cut(_cover(section, hole)))
        fillers = section.fillers if linker.shows_statements else _round_ended(section, pieces)
        load_address = None if section.stored is False else section.load_address
        sections.append(
            Section(
                name=section.name,
                address=section.address,
                size=section.size,
                load_address=load_address,
                writable=section.writable,
                pieces=pieces,
                fillers=frozenset(fillers),
                content=section.content,
                twins=section.twins,
            )
        )
    return Image(
        path=path,
        linker=linker.name,
        regions=tuple(region for region in listing.regions if region.length != 0),
        sections=tuple(sections),
        references=listing.references,
        discards=listing.discards,
        counts_gaps=linker.counts_gaps,
        sizes_symbols=linker.sizes_symbols or elf is not None,
        notes=(*listing.notes, *notes),
        text=text,
        lists_discards=linker.lists_discards,
        cross_reference_hint=linker.cross_reference_hint,
        has_doubles=bool(elf and elf.has_doubles),
        tensor_layouts=elf.tensor_layouts if elf else tuple,
    )


def _cover(section: ListedSection, hole: Kind) -> Iterator[Piece]:
    """Yield pieces that cover the section exactly: its rows in order, and a piece for each hole.

    A row ends where the next begins, whatever size it claims: merged input keeps its old size.
    """
    cursor, end = section.address, section.address + section.size
    rows = sorted((p for p in section.pieces if p.size and cursor <= p.address < end), key=itemgetter(0))
    for row, following in pairwise([*rows, Piece(end, 0)]):
        if row.address > cursor:
            yield _hole(cursor, row.address, hole)
        cursor = row.address + row.size
        if cursor <= following.address:
            yield row
        elif (cursor := following.address) > row.address:
            yield row._replace(size=cursor - row.address)
    if cursor < end:
        yield _hole(cursor, end, hole)


def _round_ended(section: ListedSection, pieces: Iterable[Piece]) -> Iterator[int]:
    """Yield the address of each heap that was given an end rather than a size.

    Such a heap ends at a round address without being of a round size.
    """
    for address, size, name, *_ in pieces:
        is_heap = reservation(f"{name} {section.name}") == "heap"
        if size > _ROUND and size % _ROUND and not (address + size) % _ROUND and is_heap:
            yield address


def _hole(start: int, end: int, kind: Kind) -> Piece:
    return Piece(start, end - start, kind=kind if end - start >= _ALIGNMENT else Kind.PADDING)


class _Symbols:
    """An index of symbols by address.

    Of several at one address, the longest in bytes and shortest in name leads.
    """

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self._at: dict[int, list[Symbol]] = {}
        for symbol in symbols:
            if not symbol.name.startswith(".L"):
                self._at.setdefault(symbol.address, []).append(symbol)
        self._addresses = sorted(self._at)

    def cut(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yield the pieces, cut into one for each symbol.

        What no symbol covers keeps the name that its section gave it.
        """
        addresses, known = self._addresses, Kind.INPUT
        for piece in pieces:
            address, size, _, _, _, symbol, kind, _ = piece
            # A section named after a C++ symbol holds just that, and its name is the more exact.
            if kind is not known or symbol.startswith("_Z"):
                yield piece
                continue
            first, last = bisect_left(addresses, address), bisect_left(addresses, address + size)
            if first == last or (last - first == 1 and self._at[addresses[first]] == [(address, 0, symbol)]):
                yield piece
            else:
                yield from self._split(piece, addresses[first:last])

    def _split(self, piece: Piece, starts: list[int]) -> Iterator[Piece]:
        cursor, size, section, archive, member, default = piece[:6]
        end = cursor + size
        for start, limit in zip(starts, [*starts[1:], end], strict=False):
            if start < cursor:
                continue
            if start > cursor:
                yield Piece(cursor, start - cursor, section, archive, member, default)
            lead, *others = sorted(self._at[start], key=lambda s: (-s.size, len(s.name), s.name))
            cursor = min(start + lead.size, end) if lead.size else limit
            aliases = tuple({other.name: None for other in others if other.name != lead.name})
            yield Piece(start, cursor - start, section, archive, member, lead.name, Kind.INPUT, aliases)
        if cursor < end:
            yield Piece(cursor, end - cursor, section, archive, member, default)
