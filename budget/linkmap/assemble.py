"""Turn a listing into an Image: every section covered exactly, and cut at its symbols."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from budget.errors import BudgetError
from budget.linkmap.image import Image, Kind, Piece, Section
from budget.linkmap.listing import ListedSection, Listing, Symbol
from budget.linkmap.names import section_symbol
from budget.linkmap.storage import settle

if TYPE_CHECKING:
    from budget.linkmap.elf import Elf

_ALIGNMENT = 32  # a smaller hole is padding, whether or not the map lists it


def assemble(listing: Listing, path: Path, elf: "Elf | None") -> Image:
    listed, notes = settle(listing, path, elf)
    if not listed:
        raise BudgetError(
            "the map places nothing in memory",
            file=path,
            fix="Check that the link has inputs and an entry point.",
        )
    shared = _Symbols(listing.symbols)
    # GNU ld lists its padding, so a hole there is something that was not understood.
    hole = Kind.UNLISTED if listing.linker == "GNU ld" else Kind.PADDING
    sections = []
    for section in listed:
        symbols = _Symbols(section.symbols) if section.symbols else shared
        pieces = tuple(part for piece in _cover(section, hole) for part in symbols.cut(piece))
        load_address = None if section.stored is False else section.load_address
        sections.append(
            Section(section.name, section.address, section.size, load_address, section.writable, pieces)
        )
    return Image(
        path,
        listing.linker,
        tuple(region for region in listing.regions if region.length != 0),
        tuple(sections),
        listing.references,
        listing.discards,
        counts_gaps=listing.linker != "IAR ILINK",
        notes=(*listing.notes, *notes),
    )


def _cover(section: ListedSection, hole: Kind) -> Iterator[Piece]:
    """A row ends where the next begins, whatever size it claims: merged input keeps its old size."""
    cursor, end = section.address, section.address + section.size
    rows = sorted((p for p in section.pieces if p.size and cursor <= p.address < end), key=itemgetter(0))
    for row, limit in zip(rows, [*(row.address for row in rows[1:]), end], strict=False):
        if row.address > cursor:
            yield Piece(
                cursor,
                row.address - cursor,
                kind=hole if row.address - cursor >= _ALIGNMENT else Kind.PADDING,
            )
        cursor = min(row.address + row.size, limit)
        if cursor > row.address:
            yield row if cursor == row.address + row.size else row._replace(size=cursor - row.address)
    if cursor < end:
        yield Piece(cursor, end - cursor, kind=hole if end - cursor >= _ALIGNMENT else Kind.PADDING)


class _Symbols:
    """Symbols by address. Of several at one address, the longest in bytes and shortest in name leads."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self._at: dict[int, list[Symbol]] = {}
        for symbol in symbols:
            if not symbol.name.startswith(".L"):
                self._at.setdefault(symbol.address, []).append(symbol)
        self._addresses = sorted(self._at)

    def cut(self, piece: Piece) -> Iterator[Piece]:
        """The piece, as one piece per symbol. What none covers is named after its section, if possible."""
        if piece.kind is not Kind.INPUT:
            yield piece
            return
        cursor, size, section, archive, member = piece[:5]
        end, default = cursor + size, section_symbol(section)
        # A section named after a C++ symbol holds just that, and its name is the more exact.
        first = bisect_left(self._addresses, end if default.startswith("_Z") else cursor)
        starts = self._addresses[first : bisect_left(self._addresses, end, first)]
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
