"""Find the function or the variable at an address of a link, and whose it is."""

import re

from budget.errors import BudgetError
from budget.firmware.state import Link
from budget.footprint.classify import file_of
from budget.footprint.tally import short_names
from budget.linkmap.image import Image, Kind, Piece, Section
from budget.names import BAKED_SUFFIX
from budget.records.why import Site
from budget.symbols import demangle

_CODE = re.compile(r"text|code|ramfunc|time_critical|itcm|^i\.", re.IGNORECASE)
_DATA = re.compile(r"\.?[st]?(rodata|data|bss|constdata)")
_EXCEPTION_RETURN = 0xFFFF_FF00
_XTENSA_CODE, _XTENSA_WINDOW = 0x4000_0000, 0xC000_0000  # a return address has a call's size in these bits


def site_of(address: int, link: Link) -> tuple[Site, Piece]:
    """Return what lies at an address, and the piece of the link that it is. Raises if nothing does."""
    image = link.image
    is_xtensa = image.mentions(".literal") or image.mentions("elf32-xtensa")
    tried = [address]
    if is_xtensa and address & _XTENSA_WINDOW > _XTENSA_CODE:
        tried.append(address & ~_XTENSA_WINDOW | _XTENSA_CODE)
    found = next(filter(None, (_piece_at(each, image) for each in tried)), None)
    if found is None:
        raise _nothing_at(address, link)
    at, section, piece = found
    is_code = bool(_CODE.search(f"{piece.section} {section.name}")) and not _DATA.match(piece.section)
    if is_code and not is_xtensa:
        at = max(at & ~1, piece.address)  # the Thumb bit, which a function's pointer and LR have
    assert link.attribution
    row, footprint = link.attribution.row_of(section, piece), link.footprint
    for name, arrays in (("model", footprint.models), ("arena", footprint.arenas)):
        for array in (a for a in arrays if not a.pointer_only and 0 <= at - a.address < a.size):
            row = row._replace(component=name, part=array.symbol, ops=())
    symbol = piece.symbol.partition(BAKED_SUFFIX)[0]
    is_filed = piece.kind is Kind.INPUT
    site = Site(
        address=address,
        symbol=demangle([symbol]).get(symbol, symbol),
        offset=at - piece.address,
        size=piece.size,
        is_code=is_code and is_filed,
        object=short_names(set(map(file_of, image.pieces())))[file_of(piece)] if is_filed else "",
        section=piece.section or section.name,
        component=row.component,
        part=row.part,
        ops=row.ops,
        is_copy=BAKED_SUFFIX in piece.symbol + piece.section,
    )
    return site, piece


def _piece_at(address: int, image: Image) -> tuple[int, Section, Piece] | None:
    """Return the run address, the section and the piece. A stored copy stands for its original."""
    at_home = [(address, section) for section in image.sections]
    stored = [(address - s.load_address + s.address, s) for s in image.sections if s.load_address is not None]
    found = [
        (at, section, piece)
        for at, section in (*at_home, *stored)
        if section.address <= at < section.end
        for piece in section.pieces
        if 0 <= at - piece.address < piece.size
    ]
    # An ESP32's placeholder section lies over the contents of another.
    return min(found, key=lambda each: each[2].kind is not Kind.INPUT, default=None)


def _nothing_at(address: int, link: Link) -> BudgetError:
    fix = (
        "Check that the map is of the very build that ran. The address may also be in a ROM or a boot loader."
    )
    regions = (r for r in link.layout.all if 0 <= address - r.origin < (r.length or 0))
    where = next((f", in the part of {region.name} that it leaves free" for region in regions), "")
    if address >> 8 == _EXCEPTION_RETURN >> 8:
        fix = "On a Cortex-M, LR has such a value in a handler. Give the PC or the LR of the stacked frame."
    return BudgetError(f"the link has nothing at 0x{address:08x}{where}", file=link.image.path, fix=fix)
