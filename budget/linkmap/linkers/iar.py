"""Read the map of IAR ILINK."""

import re
from pathlib import Path

from budget.errors import BudgetError
from budget.linkmap.image import Kind, Piece, Region
from budget.linkmap.listing import HEAD, Linker, ListedSection, Listing, Symbol, input_piece, truncated

_HEX = r"0x([0-9a-fA-F][0-9a-fA-F']{0,19})"  # version 8 and later write 0x800'0000
_PLACEMENT = re.compile(r'\n"([^"\n]++)": ++place (?:noload )?in\s([^{"]*+)')
_RANGE = re.compile(rf"\[from\s+{_HEX}\s+to\s+{_HEX}\]")
# Version 9 adds a column for the alignment. A long section name has a line of its own.
_ROW = re.compile(
    rf" (ro code|rw code|ro data|rw data|const|inited|zero|uninit) ++{_HEX} ++(?:\d++ ++)?{_HEX} ++(\S.*)"
)
_PART_NAME = re.compile(r'\n"([^"\n]++)"[:,]')
_PART_END = re.compile(r"\n ++- ++0x")
_ENTRY = re.compile(rf" {_HEX} ++{_HEX} ++(Code|Data) ")
_SOURCE = re.compile(r"\n\[(\d++)\] = ([^\n]*+)")
_TOTAL = re.compile(r"bytes of read(only|write) +(code|data) memory")


def read(text: str, path: Path) -> Listing:
    """List an ILINK map, with a section for each part of its placement summary."""
    if not _TOTAL.search(text) or "\nErrors:" not in text:
        raise truncated(text, path, "its totals")
    placement = _chapter(text, "PLACEMENT SUMMARY")
    if not placement:
        raise BudgetError("this ILINK map has no placement summary", file=path, fix="Link with --map.")

    regions: dict[tuple[int, int], Region] = {}
    for name, ranges in _PLACEMENT.findall(placement):
        for index, (first, last) in enumerate(_RANGE.findall(ranges)):
            origin, length = _number(first), max(0, _number(last) + 1 - _number(first))
            regions.setdefault(
                (origin, length), Region(f"{name}.{index + 1}" if index else name, origin, length)
            )

    sources = {f"[{number}]": source.strip() for number, source in _SOURCE.findall(text)}
    # ILINK's totals count the gaps inside each part of a placement, and not those between parts.
    parts = (_part(part, sources) for part in _PART_END.split(placement))
    sections = [part for part in parts if part]
    symbols = [
        Symbol(_number(row[1]) & ~int(row[3] == "Code"), _number(row[2]), name)
        for name, row in _rows(_chapter(text, "ENTRY LIST"), _ENTRY)
    ]
    return Listing(tuple(regions.values()), sections, symbols)


def _part(text: str, sources: dict[str, str]) -> ListedSection | None:
    rows = _rows(text, _ROW)
    pieces = [_piece(_number(row[2]), _number(row[3]), name, row[4].strip(), sources) for name, row in rows]
    if not pieces:
        return None
    start, end = min(p.address for p in pieces), max(p.address + p.size for p in pieces)
    # Initial values are listed in Flash as a section of their own, so nothing in RAM counts as stored.
    writable = not all(row[1].startswith(("ro", "const")) for _, row in rows)
    name = (_PART_NAME.findall(text) or [rows[0][0]])[-1]
    return ListedSection(name, start, end - start, start, pieces, stored=not writable, writable=writable)


def _chapter(text: str, title: str) -> str:
    return text.partition(f"*** {title}")[2].partition("\n*****")[0]


def _rows(chapter: str, pattern: re.Pattern[str]) -> list[tuple[str, re.Match[str]]]:
    """Return each row that matches, with the name before it, which may be on the line above."""
    rows, previous = [], ""
    for line in chapter.split("\n"):
        if row := pattern.search(line):
            rows.append((line[: row.start()].strip() or previous.strip(), row))
        previous = line
    return rows


def _piece(address: int, size: int, section: str, origin: str, sources: dict[str, str]) -> Piece:
    if origin.startswith("<Block"):
        return Piece(address, size, section, kind=Kind.PADDING)
    if origin.startswith(("<", "- Linker created")):
        return Piece(
            address, size, "initial values" if origin.startswith("<for") else section, kind=Kind.LINKER
        )
    member, _, number = origin.rpartition(" ")
    source = sources.get(number)
    if source is not None:
        origin = f"{source}({member})" if source.lower().endswith((".a", ".lib")) else f"{source}/{member}"
    return input_piece(address, size, section, origin)


def _number(digits: str) -> int:
    return int(digits.replace("'", ""), 16)


LINKER = Linker(
    name="IAR ILINK",
    recognises=lambda text: re.search(r"IAR ELF Linker|\*\*\* PLACEMENT SUMMARY", text[:HEAD]),
    read=read,
    cross_reference_hint="ILINK's map has none; its --log libraries option prints them.",
    counts_gaps=False,
    knows_storage=True,
)
