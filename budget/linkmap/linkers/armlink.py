"""Read the map of Arm's armlink (Keil MDK)."""

import re
from functools import partial
from pathlib import Path

from budget.errors import BudgetError
from budget.linkmap.image import Kind, Piece, Reference, References, Region, file_name
from budget.linkmap.listing import HEAD, Linker, ListedSection, Listing, Symbol, input_piece, truncated

_HEX = r"0x([0-9a-fA-F]{1,16})"
_REGION = re.compile(
    rf"\n *+(Load|Execution) Region (\S++) \((?:Exec base|Base): {_HEX}(?:, Load base: {_HEX})?"
    rf", Size: {_HEX}, Max: {_HEX}(?:[^\n\[]*+\[{_HEX})?"
)
# Before version 5.06 update 6 there is no column for the load address.
_ROW = re.compile(
    rf"\n *+{_HEX} ++(?:(?:0x[0-9a-fA-F]++|-|COMPRESSED) ++)?{_HEX} ++(PAD|Code|Data|Zero|Ven)"
    r"(?: ++(R[OW]|XO) ++\d++ ++(?:\* )?([^\n]*+))?"
)
_SYMBOL = re.compile(rf" {_HEX} ++(?:\d++ ++)?(Thumb Code|ARM Code|Data) ++(\d{{1,10}}) ")
_REFERS = re.compile(
    r"\n {4}([^\s(]++)\([^\n]{0,4096}?\) refers (?:\(\w+\) )?to ([^\s(]++)\(\S*+ for ([^\n]++)"
)
_UNBOUNDED = 0xFFFFFFFF


def read(text: str, path: Path) -> Listing:
    """List an armlink map, with two sections for each execution region: its content and its zeroes."""
    start = text.find("Memory Map of the image")
    if start < 0:
        raise BudgetError(
            "this armlink listing has no memory map: it is truncated, or was made without one",
            file=path,
            fix="Link with --map (in uVision: Options for Target, Listing, Memory Map).",
        )
    end = text.find("\n=====", start)
    if end < 0 or (text.find("Image component sizes", end) >= 0 and text.find("Total ROM Size", end) < 0):
        raise truncated(text, path, "its totals (--info=sizes,totals)")

    regions: list[Region] = []
    sections: list[ListedSection] = []
    headers = list(_REGION.finditer(text, start, end))
    load_cursor = 0
    for header, stop in zip(headers, [h.start() for h in headers[1:]] + [end], strict=False):
        name, base, size, limit = header[2], int(header[3], 16), int(header[5], 16), int(header[6], 16)
        length = None if limit == _UNBOUNDED else limit
        if header[1] == "Load":
            regions.append(Region(name, base, length, "xr"))
            load_cursor = base
            continue
        if header[4]:
            load = int(header[4], 16)
        elif 0 <= base - load_cursor < 64:
            load = base
        else:
            load = load_cursor
        stored, zeroed = _execution_region(text, header.end(), stop, name, base, size, load)
        if load != base or stored.writable or not stored.size:
            regions.append(Region(name, base, length, "rw"))
        if header[7]:
            packed = Piece(load, int(header[7], 16), "initial values, compressed", kind=Kind.LINKER)
            sections.append(
                ListedSection(name, load, packed.size, load, [packed], stored=True, writable=False)
            )
            stored.stored = False
        load_cursor = load + (int(header[7], 16) if header[7] else stored.size)
        sections += [stored, zeroed]
    return Listing(
        regions=tuple(regions),
        sections=sections,
        symbols=_symbols(text, start),
        references=partial(_references, text, sections),
        discards="unused section(s)" in text or None,
    )


def _execution_region(
    text: str, start: int, stop: int, name: str, base: int, size: int, load: int
) -> tuple[ListedSection, ListedSection]:
    """Return an execution region's part with content, and the zeroed part that follows it."""
    pieces, content_end, writable = [], base, False
    for row in _ROW.finditer(text, start, stop):
        address, length, kind = int(row[1], 16), int(row[2], 16), row[3]
        section, _, file = (row[5] or "").partition("  ")
        if kind == "PAD":
            pieces.append(Piece(address, length, kind=Kind.PADDING))
            continue
        if file.strip().startswith("anon$$obj"):
            reserved = kind == "Zero"
            pieces.append(Piece(address, length, section, kind=Kind.PADDING if reserved else Kind.LINKER))
        else:
            pieces.append(input_piece(address, length, section, file))
        if kind != "Zero":
            content_end = min(max(content_end, address + length), base + size)
            writable |= row[4] == "RW"
    if not any(piece.address >= content_end and piece.kind is not Kind.PADDING for piece in pieces):
        content_end = base + size if content_end > base else base
    content, zeroes = content_end - base, base + size - content_end
    return (
        ListedSection(name, base, content, load, pieces, stored=True, writable=writable),
        ListedSection(name, content_end, zeroes, content_end, pieces, stored=False, writable=True),
    )


def _symbols(text: str, end: int) -> list[Symbol]:
    start = text.find("Image Symbol Table", 0, end)
    if start < 0:
        return []
    symbols = []
    for line in text[start:end].split("\n"):
        row = _SYMBOL.search(line)
        if row and int(row[3]):
            address = int(row[1], 16) & ~int(row[2] == "Thumb Code")
            symbols.append(Symbol(address, int(row[3]), line[: row.start()].strip()))
    return symbols


def _references(text: str, sections: list[ListedSection]) -> References:
    """Read the table that --xref adds. It names objects without their libraries."""
    files = {p.object: file_name(p.archive, p.object) for section in sections for p in section.pieces}
    uses = (
        Reference(files.get(provider, provider), symbol.strip(), files.get(user, user))
        for user, provider, symbol in _REFERS.findall(text)
        if user != provider
    )
    return References(uses=tuple(dict.fromkeys(uses)))


LINKER = Linker(
    name="armlink",
    recognises=lambda text: (
        re.search(r"Tool: armlink|ARM Linker, ", text[:HEAD]) or "Memory Map of the image" in text
    ),
    read=read,
    cross_reference_hint="Link with --xref to see every reference.",
    knows_storage=True,
)
