"""What a map lists, before it is made consistent: the readers' common output."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from budget.errors import BudgetError
from budget.linkmap.image import LTO, Piece, References, Region
from budget.symbols import section_symbol

HEAD = 8192  # banners are within this many characters of the start
NO_FILE = "(no map)"  # stands for every object file, where only the ELF is read

# ESP32 chips reach one memory through several buses. These sections step over what another bus uses.
BUS_PLACEHOLDER = re.compile(r"\.(dram|iram|drom|irom|flash|ext_ram|rtc)\w*[._]\w*(dummy|reserved_for_iram)")
_LTO_OBJECT = re.compile(r"\.ltrans\d*\.|\blto\.tmp$|\.lto\.(\d+\.)?o$|\.lto\.[\w.-]+\.o$|lto[-_]llvm")
_RESERVATION = re.compile(r"stack|heap", re.IGNORECASE)
_METADATA = re.compile(
    r"\.(z?debug|comment$|stab|line$|(sh)?strtab$|symtab|gnu_debug|gnu\.(build\.)?attributes|note\.GNU-stack"
    r"|xt\.(prop|lit|insn)|xtensa\.info|\w+\.attributes$|mdebug|pdr$|llvm_addrsig)"
)


class Symbol(NamedTuple):
    """A name that a map or an ELF gives to a range of addresses."""

    address: int
    size: int  # 0 if unknown: it then runs to the next symbol
    name: str


class ListedSection(Struct):
    """An output section as listed. Its pieces may overlap or leave holes."""

    name: str
    address: int
    size: int
    load_address: int  # as printed, which linkers do even for sections without content
    pieces: list[Piece] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    stored: bool | None = None  # whether it has content; None where the format does not say
    writable: bool | None = None
    fillers: set[int] = field(default_factory=set)  # the addresses of padding that only has an end
    content: memoryview | None = None
    twins: Mapping[int, tuple[Piece, ...]] = field(default_factory=dict)


class Listing(NamedTuple):
    """The regions, sections and symbols that a linker's reader found in a map."""

    regions: tuple[Region, ...]
    sections: list[ListedSection]  # in the map's order, with the empty ones
    symbols: Sequence[Symbol] = ()  # those listed apart from their sections
    references: Callable[[], References] = References
    discards: bool | None = None
    notes: tuple[str, ...] = ()


class Linker(NamedTuple):
    """All that other code needs to know of a linker and its map."""

    name: str
    recognises: Callable[[str], object]  # true for the text of its map
    read: Callable[[str, Path], Listing]  # a truncated map must be an error
    cross_reference_hint: str  # how to have it list who refers to what, for `budget why`
    counts_gaps: bool = True  # its own totals include the gaps between sections
    lists_padding: bool = False  # so a hole in a section is something that was not understood
    lists_discards: bool = False  # it names every section of a file, whether it was kept or not
    sizes_symbols: bool = True  # if not, a symbol is taken to run to the next one
    knows_storage: bool = False  # its reader sets `stored` and `writable` for every section
    shows_statements: bool = False  # of the script, from which its reader sets each section's `fillers`


def is_metadata(section: str) -> bool:
    """Whether a section of this name is for tools, and never reaches the target."""
    return _METADATA.match(section) is not None


def reservation(text: str) -> str:
    """Return what a section's name or a linker script's statement sets aside: "stack", "heap" or ""."""
    found = _RESERVATION.search(text)
    return found[0].lower() if found else ""


def split_brackets(text: str) -> tuple[str, str]:
    """Split off the brackets that end a text: `a (x86)/b(c(d))` gives `a (x86)/b` and `c(d)`.

    The second is empty if the text ends in no such group.
    """
    if text.endswith(")"):
        depth = 0
        for index in range(len(text) - 1, -1, -1):
            depth += (text[index] == ")") - (text[index] == "(")
            if not depth:
                return text[:index], text[index + 1 : -1]
    return text, ""


@lru_cache(maxsize=4096)
def split_file(text: str) -> tuple[str, str]:
    """Return an input file's archive and object, with forward slashes. A loose object's archive is empty."""
    text = text.strip().removesuffix(" (symbol from plugin)").replace("\\", "/")
    if ("lto" in text or "ltrans" in text) and _LTO_OBJECT.search(text[-200:]):
        return "", LTO
    archive, member = split_brackets(text)
    return (archive, member) if member else ("", text)


def input_piece(address: int, size: int, section: str, file: str) -> Piece:
    """Return the piece for an input section, named after its symbol if the section's name gives one."""
    return Piece(address, size, section, *split_file(file), section_symbol(section) if size else "")


def truncated(text: str, path: Path, missing: str) -> BudgetError:
    """Return the error for a map that ends before `missing`, placed at its last line."""
    lines = text.count("\n") + (not text.endswith("\n"))
    return BudgetError(
        f"the map is truncated: it ends before {missing}",
        file=path,
        place=f"line {lines}",
        fix="Check that the link ran to its end, and that the whole file was copied.",
    )
