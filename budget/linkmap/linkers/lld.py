"""Read the map of LLVM lld."""

import re
from pathlib import Path

from budget.linkmap.image import Kind, Piece, References
from budget.linkmap.linkers.crossref import CREF_HINT, cross_references
from budget.linkmap.linkers.statements import Script
from budget.linkmap.listing import (
    HEAD,
    Linker,
    ListedSection,
    Listing,
    Symbol,
    input_piece,
    is_metadata,
    reservation,
    truncated,
)

_HEADING = re.compile(r"VMA +LMA +Size +Align +Out +In +Symbol")
_ROW = re.compile(r"\n *+([0-9a-f]{1,16}) ++([0-9a-f]{1,16}) ++([0-9a-f]{1,16}) ++\d++ ( *+)([^\n]*+)")
_INPUT_INDENT = 8
_ASSIGNMENT = re.compile(r" [-+*/|&<>]{0,2}= |^(PROVIDE|HIDDEN|ASSERT)\w* ?\(")
_CONSTANTS = re.compile(r"\.s?rodata|\.rdata")
_MAPPING_SYMBOL = re.compile(r"\$[adtx](\.|$|rv)")


def read(text: str, path: Path) -> Listing:
    """List the sections of an lld map, which names no regions. Raises BudgetError if it is truncated."""
    sections: list[ListedSection] = []
    section: ListedSection | None = None
    names, thumb, end, script = set(), False, 0, Script(text)
    for row in _ROW.finditer(text):
        name, indent, end = row[5].rstrip(), len(row[4]), row.end()
        if indent and section is None:
            continue
        address, size = int(row[1], 16), int(row[3], 16)
        if not indent:
            if not _ASSIGNMENT.search(name):
                names.add(name)
                section = None if is_metadata(name) else ListedSection(name, address, size, int(row[2], 16))
                if section:
                    sections.append(section)
        elif section and indent <= _INPUT_INDENT:
            section.pieces.append(_piece(address, size, name, section.name))
            thumb = False
            if name.startswith(". ") and script.only_fills(name, address, size, section.name):
                section.fillers.add(address)
        elif _MAPPING_SYMBOL.match(name):
            thumb = name[1] == "t"
        elif section:
            # The address of a Thumb function has its lowest bit set.
            section.symbols.append(Symbol(address & ~1 if thumb else address, size, name))
    if ".shstrtab" not in names or (".symtab" in names and ".strtab" not in names):
        raise truncated(text, path, "its string tables")
    if not text.endswith(("\n", "strtab)")):
        raise truncated(text, path, "the end of a line")
    return Listing((), sections, references=lambda: References(uses=cross_references(text, end)))


def _piece(address: int, size: int, text: str, output: str) -> Piece:
    file, separator, section = text.rpartition(":(")
    section = section.removesuffix(")").partition("+0x")[0]
    if file == "<internal>":
        return Piece(address, size, section, kind=Kind.POOL if _CONSTANTS.match(section) else Kind.LINKER)
    if separator:
        return input_piece(address, size, section, file)
    if _ASSIGNMENT.search(text):
        return Piece(address, size, reservation(text), kind=Kind.PADDING)
    return Piece(address, size, output, kind=Kind.LINKER)


LINKER = Linker(
    name="LLVM lld",
    recognises=lambda text: _HEADING.search(text, 0, HEAD),
    read=read,
    cross_reference_hint=CREF_HINT,
    shows_statements=True,
)
