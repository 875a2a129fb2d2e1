"""Decide which listed sections reach the target, and which of those have content to store.

The maps of GNU ld and lld show neither. The ELF settles both; without it, addresses and names do.
"""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from budget.errors import BudgetError, printable
from budget.linkmap.image import Kind
from budget.linkmap.listing import ListedSection, Listing, Symbol, reservation

if TYPE_CHECKING:
    from budget.linkmap.elf import Elf

_EMPTY = re.compile(r"bss|no_?init|no_?load|uninit|\.?s?common$|heap|stack|zero|_reserved$", re.IGNORECASE)
# Flash that a script sets aside for a boot loader, a radio's stack or settings, and that no image holds.
_PLACEHOLDER = re.compile(r"^\.?(reserved|nvm|nvs|simee|internal_storage|softdevice)", re.IGNORECASE)
_ZEROED_INPUT = re.compile(r"\.(s|t)?bss(\.|$)|\.?s?common$|\.no_?init|\.(heap|stack)", re.IGNORECASE)
_DATA_INPUT = re.compile(r"\.(s|t)?data(?!\.rel\.ro)(\.|$)")
_CODE_INPUT = re.compile(r"\.(text|s?rodata|literal|ram_?func|time_critical|iram1)(\.|$)", re.IGNORECASE)
_THREAD_ZEROES = re.compile(r"(.*\.)?tbss")  # a template for threads, which takes no addresses itself
_NEIGHBOURS = 8
_ALIGNMENT = 4096


def settle_known(listing: Listing, path: Path, elf: "Elf | None") -> tuple[list[ListedSection], list[str]]:
    """Return the sections that take memory, and no notes, for a map that says itself what is stored.

    With the ELF, each section gets its content.
    """
    sections = [section for section in listing.sections if section.size]
    if elf:
        _check_coverage(sections, path, elf)
        for section, twin in product(sections, elf.sections):
            content = twin.content[section.address - twin.address :][: section.size]
            if twin.allocated and twin.address <= section.address and len(content) == section.size:
                section.content = content
    return sections, []


def settle(listing: Listing, path: Path, elf: "Elf | None") -> tuple[list[ListedSection], list[str]]:
    """Return the sections that take memory, each with `stored` decided, and a note for each guess."""
    notes: list[str] = []
    for section in listing.sections:
        section.writable = _is_writable(section)
    if elf:
        sections = _match(listing.sections, path, elf)
    else:
        sections = _allocated(listing)
        previous = None
        for index, section in enumerate(listing.sections):
            later = listing.sections[index + 1 : index + 1 + _NEIGHBOURS]
            section.stored = _is_stored(section, previous, later)
            previous = section if section.size else previous
        doubts = [s for s in sections if s.stored is None and s.load_address != s.address]
        if doubts:
            names = printable(", ".join(section.name for section in doubts))
            notes.append(
                f"{sum(section.size for section in doubts):,} B of RAM ({names}) are counted in Flash too, "
                "as the map does not show whether they are NOLOAD. The ELF would settle it."
            )
    return [section for section in sections if not _THREAD_ZEROES.fullmatch(section.name)], notes


def _inputs(section: ListedSection) -> Iterator[str]:
    return (piece.section for piece in section.pieces if piece.size and piece.kind is not Kind.PADDING)


def _is_writable(section: ListedSection) -> bool | None:
    """Whether the section is writable, by the first input whose name tells, or None if no name does.

    Code that is copied to RAM shows itself by its load address.
    """
    for name in _inputs(section):
        if _CODE_INPUT.match(name):
            return False
        if _DATA_INPUT.match(name) or _ZEROED_INPUT.match(name):
            return True
    return True if _EMPTY.search(section.name) else None


def _is_stored(
    section: ListedSection, previous: ListedSection | None, later: list[ListedSection]
) -> bool | None:
    """Whether the section has content to store, or None if the map does not show it.

    ld prints a load address even for .bss, so the neighbours have to show whether it is used.
    """
    if _is_named_empty(section) or (_PLACEHOLDER.search(section.name) and not _has_content(section)):
        return False
    if _has_content(section):
        # NOLOAD can hold .data too, and then the next section is stored in its place.
        return not any(s.size and s.load_address == section.load_address != section.address for s in later)
    load, end = section.load_address, section.load_address + section.size
    if load == section.address:
        return None
    if any(s.load_address == load or (s.size and load < s.load_address < end) for s in later):
        return False
    # Without AT, a section keeps the distance between its two addresses from the one before.
    if previous and previous.stored is False and _offset(previous) == _offset(section):
        return False
    return any(end <= s.load_address < end + 16 for s in later) or None


def _offset(section: ListedSection) -> int:
    return section.load_address - section.address


def _is_named_empty(section: ListedSection) -> bool:
    return all(map(_ZEROED_INPUT.match, _inputs(section))) or (
        _EMPTY.search(section.name) is not None and not _has_content(section)
    )


def _has_content(section: ListedSection) -> bool:
    return any(_DATA_INPUT.match(name) or _CODE_INPUT.match(name) for name in _inputs(section))


def _allocated(listing: Listing) -> list[ListedSection]:
    """Return the sections that take memory on the target, judged without the ELF.

    Sections for tools are listed at address 0, where some chips have Flash. At most one is really there.
    """
    sections = [section for section in listing.sections if section.size]
    at_zero = [s for s in sections if not s.address and not s.load_address]
    real = None
    if at_zero:
        first = at_zero[0]
        followed = any(0 <= s.load_address - first.size < _ALIGNMENT for s in sections)
        plausible = first is sections[0] or followed or first.writable is not None
        if plausible and (not listing.regions or any(region.holds(0) for region in listing.regions)):
            real = first
    return [s for s in sections if s.address or s.load_address or s is real]


def _match(listed: list[ListedSection], path: Path, elf: "Elf") -> list[ListedSection]:
    unmatched = {(s.name, s.address, s.size): s for s in elf.sections if s.size}
    sections = []
    for section in listed:
        twin = unmatched.pop((section.name, section.address, section.size), None)
        # A stack or heap is often set aside by a section that is not allocated.
        reserves = bool(section.address and reservation(section.name))
        if twin and (twin.allocated or reserves):
            section.stored = twin.stored and twin.allocated
            _check_symbols(section.symbols, twin.symbols, path, elf)
            section.symbols += twin.symbols
            section.content = twin.content if section.stored else None
            sections.append(section)
        elif not twin and section.size and section.address:
            where = f"{printable(section.name)} of {section.size:,} B at {section.address:#x}"
            raise _mismatch(path, elf, f"the map has {where}, and the ELF does not")
    for extra in unmatched.values():
        if extra.allocated:
            where = f"{printable(extra.name)} of {extra.size:,} B at {extra.address:#x}"
            raise _mismatch(path, elf, f"the ELF has {where}, and the map does not")
    return sections


def _check_symbols(listed: list[Symbol], exact: list[Symbol], path: Path, elf: "Elf") -> None:
    """Refuse an ELF that gives a symbol another address than the map does.

    Two links can have sections of the same size and differ inside them.
    """
    places: dict[str, set[int]] = {}
    for symbol in exact:
        places.setdefault(symbol.name, set()).add(symbol.address | 1)
    for symbol in listed:
        if symbol.name in places and symbol.address | 1 not in places[symbol.name]:
            raise _mismatch(path, elf, f"they give {printable(symbol.name)} different addresses")


def _check_coverage(sections: list[ListedSection], path: Path, elf: "Elf") -> None:
    """Refuse an ELF whose code ends where no section of the map does.

    armlink and ILINK group their sections differently in the ELF, so only the extent can be compared.
    """
    ends = {section.address + section.size for section in sections}
    for twin in elf.sections:
        end = twin.address + twin.size
        code = twin.allocated and twin.stored and twin.size and twin.executable
        if code and not any(end - slack in ends for slack in range(8)):
            raise _mismatch(path, elf, f"nothing in the map ends with {printable(twin.name)}, at {end:#x}")


def _mismatch(path: Path, elf: "Elf", fault: str) -> BudgetError:
    return BudgetError(
        f"the ELF is not from the same link as {path}: {fault}",
        file=elf.path,
        fix="Link again so that both are written together, or leave the ELF out.",
    )
