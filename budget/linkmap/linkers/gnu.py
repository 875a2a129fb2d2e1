"""Read the map of GNU ld. Headings are translated, so lines are recognised by their shape alone."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from budget.linkmap.image import Kind, Piece, References, Region
from budget.linkmap.linkers.crossref import CREF_HINT, cross_references, inclusions
from budget.linkmap.linkers.statements import Script
from budget.linkmap.listing import (
    Linker,
    ListedSection,
    Listing,
    Symbol,
    input_piece,
    is_metadata,
    reservation,
    truncated,
)
from budget.symbols import MERGEABLE

_HEX = r"0x([0-9a-fA-F]{1,16}+)"
_DEFAULT_REGION = re.compile(r"\n\*default\* ++0x[0-9a-fA-F]++ ++0x")
_REGION = re.compile(rf"(\S++) ++{_HEX} ++{_HEX} *+([^!]*+)")
# A long name puts the rest of its row on the next line. The words before a load address are translated.
_SECTION = re.compile(rf"\n(\S++)\s++{_HEX} ++{_HEX}(?:[^\n0]++{_HEX})?")
_ROW = re.compile(rf"\n (\S*+)\s++{_HEX}(?> ++{_HEX}|)( *+)([^\n]*+)")
_DATA_STATEMENTS = ("BYTE 0x", "SHORT 0x", "LONG 0x", "QUAD 0x", "SQUAD 0x", "ASCIZ ", "LINKER_VERSION")
_COMMANDS = ("ASSERT (", "PROVIDE (", "PROVIDE_HIDDEN (", "HIDDEN (")  # older versions print no "=" in these
_TABLE = 512  # bytes of strings that two files do not come to by chance
_DISCARDED_CODE = re.compile(r"\n \.text\S*+\s++0x0++ ++0x[1-9a-f]")
_UNMERGED_DEBUG = re.compile(r"\.debug_(info|line|abbrev|frame|loc|loclists|a?ranges|rnglists)$")


def read(text: str, path: Path) -> Listing:
    """List the regions and the sections of a GNU ld map. Raises BudgetError if it is truncated."""
    default = _default_region(text)
    assert default is not None
    start = default.end()
    output = text.find("\nOUTPUT(", start)
    if output < 0:
        raise truncated(text, path, "its OUTPUT line")
    headers = list(_SECTION.finditer(text, start))
    _check_ending(text, path, output, headers[-1] if headers else None)

    sections, pooled, script = [], 0, Script(text)
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        name, address, size = header[1], int(header[2], 16), int(header[3], 16)
        load_address = int(header[4], 16) if header[4] else address
        # What ld appends after OUTPUT at address 0 are sections that the script did not place.
        is_unplaced = header.start() > output and not address and not load_address
        if is_metadata(name) or (is_unplaced and f"Address of section {name} set to 0x0\n" not in text):
            continue
        section = ListedSection(name, address, size, load_address)
        if size:
            original_sizes = _read_rows(text, header.end(), end, section, script)
            section.twins = _twins(section.pieces, original_sizes)
            pooled += _share_pools(section, original_sizes)
        sections.append(section)

    table = text.rfind("\n\n", 0, default.start() + 1) + 1
    rows = (_REGION.match(line) for line in text[table : default.start()].split("\n"))
    regions = tuple(Region(row[1], int(row[2], 16), int(row[3], 16), row[4].strip()) for row in rows if row)
    note = (
        f"The linker merged {pooled:,} B of strings and constants. "
        "They are shared among their sources in proportion to what each put in."
    )
    return Listing(
        regions,
        sections,
        references=partial(_references, text, table, output),
        discards=_DISCARDED_CODE.search(text, 0, table) is not None,
        notes=(note,) if pooled else (),
    )


def _default_region(text: str) -> re.Match[str] | None:
    """Find the last row of the table of regions, by which a GNU map is recognised.

    Megabytes come before it, and the first `*` is quick to find.
    """
    return _DEFAULT_REGION.search(text, max(0, text.find("*") - 1))


def _references(text: str, head_end: int, tail_start: int) -> References:
    return References(inclusions(text[:head_end]), cross_references(text, tail_start))


def _check_ending(text: str, path: Path, output: int, last: re.Match[str] | None) -> None:
    """Refuse a map that is cut short after its OUTPUT line.

    Only debug sections and cross references follow OUTPUT as a rule, but a cut file is never trusted.
    """
    last_line = text.rfind("\n")
    if not text.endswith("\n") and not (last_line == output and text.endswith(")")):
        raise truncated(text, path, "the end of a line")
    if last and _UNMERGED_DEBUG.match(last[1]) and int(last[3], 16):
        rows = _ROW.findall(text, last.end())
        reach = max((int(row[1], 16) + int(row[2], 16) for row in rows if row[2]), default=0)
        if reach < int(last[2], 16) + int(last[3], 16):
            raise truncated(text, path, f"the end of {last[1]}")


def _read_rows(text: str, start: int, end: int, section: ListedSection, script: Script) -> dict[int, int]:
    """Fill in the section's pieces and symbols. Returns the "size before relaxing" by index of piece."""
    pieces, original_sizes = section.pieces, {}
    statement = ""
    for name, first, second, space, rest in _ROW.findall(text, start, end):
        if not second:
            if len(space) == 1 and rest.startswith("("):
                original_sizes[len(pieces) - 1] = int(first, 16)
            elif rest.startswith(". = "):
                statement = rest
            elif rest and " = " not in rest and not rest.startswith(_COMMANDS):
                section.symbols.append(Symbol(int(first, 16), 0, rest.rstrip()))
            continue
        address, size = int(first, 16), int(second, 16)
        if name == "*fill*":
            purpose = statement and reservation(statement)
            if size:
                pieces.append(Piece(address, size, purpose, kind=Kind.PADDING))
            if statement and script.only_fills(statement, address, size, section.name):
                section.fillers.add(address)
        elif rest.startswith(_DATA_STATEMENTS):
            pieces.append(Piece(address, size, section.name, kind=Kind.LINKER))
        elif name.endswith(".__stub") or rest == "linker stubs":
            pieces.append(Piece(address, size, name, kind=Kind.LINKER))
        else:
            pieces.append(input_piece(address, size, name, rest))
        statement = ""
    return original_sizes


def _twins(pieces: list[Piece], original_sizes: dict[int, int]) -> dict[int, tuple[Piece, ...]]:
    """Return the large blocks of strings that several files put in alike, by the address of the first.

    The first of them is listed with the bytes.
    """
    blocks = defaultdict(list)
    for index, piece in enumerate(pieces):
        if (
            piece.section.startswith(".rodata.str1.")
            and (size := original_sizes.get(index, piece.size)) > _TABLE
        ):
            blocks[piece.section, size].append(piece)
    return {
        same[0].address: tuple(same)
        for (_, size), same in blocks.items()
        if same[1:] and same[0].size <= size
    }


def _share_pools(section: ListedSection, original_sizes: dict[int, int]) -> int:
    """Give each pool of merged strings back to its sources, and return the bytes that were shared out.

    Recent versions list a whole pool under its first source, and the others with sizes that take no room:

        .rodata.setup.str1.4   0x1001bc8c  0x2ad6 main.o
                                            0x115 (size before relaxing)
        .rodata.loop.str1.4    0x1001e762    0x18 loop.o
        *fill*                 0x1001e762     0x2
    """
    pieces = section.pieces
    hosts: dict[str, int] = {}
    weights: dict[int, dict[int, int]] = defaultdict(dict)
    for index, piece in enumerate(pieces):
        mergeable = ("str" in piece.section or "cst" in piece.section) and MERGEABLE.search(piece.section)
        if not mergeable:
            continue
        following = pieces[index + 1].address if index + 1 < len(pieces) else section.address + section.size
        original = original_sizes.get(index, piece.size)
        if following == piece.address:
            pieces[index] = piece._replace(size=0)
            if mergeable[1] in hosts:
                weights[hosts[mergeable[1]]][index] = original
        elif piece.size > original:
            hosts[mergeable[1]] = index
            weights[index][index] = original
    shared = 0
    for host, sources in weights.items():
        pool, total = pieces[host], sum(sources.values())
        # Strings are padded to their alignment, so a lone source can grow without being a pool.
        if len(sources) == 1 or not total:
            continue
        shared += pool.size
        done = running = 0
        for index, weight in sources.items():
            running += weight
            share = pool.size * running // total - done
            pieces[index] = pieces[index]._replace(address=pool.address + done, size=share)
            done += share
    return shared


LINKER = Linker(
    name="GNU ld",
    recognises=_default_region,
    read=read,
    cross_reference_hint=CREF_HINT,
    lists_padding=True,
    lists_discards=True,
    sizes_symbols=False,
    shows_statements=True,
)
